#include "platform/seccomp/escort.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <time.h>

#include "base/host.h"
#include "base/thread.h"
#include "platform/seccomp/thread.h"

#define NEED_TO_ESCORT 8
/* An escort that hears nothing for so long goes back to the pool. */
#define PATIENCE_NS (100 * NS_PER_MS)

/* Under the kernel lock. Only the escort gives up `space`, so that it can wait on the mailbox without. */
struct escort {
	sem_t assignment;
	struct platform_space *space; /* NULL while it is in the pool */
	struct mailbox *mailbox;
	struct seccomp_thread *thread; /* NULL once it is dismissed */
};

static struct escort escorts[PLATFORM_NURSERY_MAX_PROCESSES];
static unsigned escort_count;

static void word_wake(uint32_t *word)
{
	host_call(SYS_futex, word, FUTEX_WAKE, 1);
}

static bool state_replace(struct mailbox *mailbox, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&mailbox->state, &from, to, false, __ATOMIC_SEQ_CST,
	                                   __ATOMIC_SEQ_CST);
}

/* The stub posts and then looks at the flag, so either it sees the flag gone or its post is seen here. */
void escort_dismiss(struct seccomp_thread *thread)
{
	struct mailbox *mailbox = thread->mailbox;
	if (!thread->escort.escort)
		return;
	thread->escort.escort->thread = NULL;
	thread->escort = (struct escort_record){0};
	__atomic_store_n(&mailbox->is_escorted, 0, __ATOMIC_SEQ_CST);
	if (!state_replace(mailbox, STATE_POSTED, STATE_RINGING))
		state_replace(mailbox, STATE_TAKEN, STATE_RINGING);
	word_wake(&mailbox->state);
	__atomic_store_n(&mailbox->bell, 1, __ATOMIC_SEQ_CST);
	word_wake(&mailbox->bell);
}

static void escort_assign(struct seccomp_thread *thread)
{
	struct escort *escort = escorts;
	while (escort < escorts + escort_count && escort->space)
		escort++;
	if (escort == escorts + escort_count)
		return;
	escort->space = platform_space_ref(thread->base.space);
	escort->mailbox = thread->mailbox;
	escort->thread = thread;
	thread->escort.escort = escort;
	thread->mailbox->is_escorted = 1;
	sem_post(&escort->assignment);
}

void escort_review(struct seccomp_thread *thread)
{
	struct escort_record *record = &thread->escort;
	const bool has_slept = thread->whereabouts.park_count != fiber_park_count();
	const bool is_crowded = seccomp_space_of(thread->base.space)->lane->running > 0 &&
	                        placement_running_count() + 1 >= placement_core_count();
	if (has_slept || thread->spin.watch)
		record->need = 0;
	else if (is_crowded)
		record->need += record->need < 2 * NEED_TO_ESCORT;
	else
		record->need -= record->need > 0;

	if (record->need == 0)
		escort_dismiss(thread);
	else if (record->need >= NEED_TO_ESCORT && !record->escort && thread->ringing)
		escort_assign(thread);
}

/* False if it was not rung in time. */
static bool bell_await(struct mailbox *mailbox)
{
	const struct timespec patience = {.tv_nsec = PATIENCE_NS};
	const long result = host_call(SYS_futex, &mailbox->bell, FUTEX_WAIT, 0, &patience);
	__atomic_store_n(&mailbox->bell, 0, __ATOMIC_SEQ_CST);
	return result != -ETIMEDOUT;
}

/* A call that blocks is rung in after all, so that whoever wakes the thread can do so on its own core. */
static void call_serve(struct escort *escort)
{
	if (!escort->thread || !state_replace(escort->mailbox, STATE_POSTED, STATE_TAKEN))
		return;
	seccomp_thread_posted(escort->thread);
	fibers_run();
	if (escort->thread && escort->thread->parked)
		escort_dismiss(escort->thread);
}

static void escort_run(void *argument)
{
	struct escort *escort = argument;
	for (;;) {
		if (sem_wait(&escort->assignment) != 0)
			continue;
		for (bool is_assigned = true; is_assigned;) {
			struct mailbox *mailbox = escort->mailbox;
			const bool was_rung = bell_await(mailbox);
			kernel_enter();
			if (!was_rung && escort->thread)
				escort_dismiss(escort->thread);
			call_serve(escort);
			is_assigned = escort->thread != NULL;
			if (!is_assigned)
				platform_space_unref(TAKE(escort->space));
			kernel_leave();
			if (is_assigned)
				word_wake(&mailbox->state);
		}
	}
}

int escorts_start(unsigned count)
{
	CHECK(count <= ARRAY_SIZE(escorts));
	for (; escort_count < count; escort_count++) {
		sem_init(&escorts[escort_count].assignment, 0, 0);
		TRY(thread_start(escort_run, &escorts[escort_count]));
	}
	return 0;
}
