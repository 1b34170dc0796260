#include "platform/seccomp/escort.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <time.h>

#include "base/host.h"
#include "base/math.h"
#include "platform/seccomp/thread.h"
#include "platform/stub/bells.h"

/* While one thread serves two, each often finds the other waiting. So a crowded run counts for more. */
#define NEED_PER_CROWDED_RUN 4
#define NEED_TO_ESCORT 24
#define MOST_NEED 48
#define MOST_MISPLACED_RUNS 2
/* An escort that hears nothing for so long goes back to the pool. */
#define PATIENCE_NS (100 * NS_PER_MS)

struct escort {
	struct bell *bell;
	/* Under the kernel lock. */
	bool is_out;                   /* of the pool. Only the escort clears it */
	struct seccomp_thread *thread; /* NULL once it is dismissed */
};

static struct escort escorts[PLATFORM_NURSERY_MAX_PROCESSES];
static unsigned escort_count;

static void escort_wake(struct bell *bell)
{
	__atomic_store_n(&bell->is_rung, 1, __ATOMIC_SEQ_CST);
	host_call(SYS_futex, &bell->is_rung, FUTEX_WAKE, INT_MAX);
}

/* After its mailbox's state has changed. */
static void sleeper_wake(struct bell *bell)
{
	if (__atomic_exchange_n(&bell->has_sleeper, 0, __ATOMIC_SEQ_CST))
		host_call(SYS_futex, &bell->has_sleeper, FUTEX_WAKE, INT_MAX);
}

static bool state_replace(struct mailbox *mailbox, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&mailbox->state, &from, to, false, __ATOMIC_SEQ_CST,
	                                   __ATOMIC_SEQ_CST);
}

/* The stub posts and then looks for its bell, so either it sees that gone or its post is seen here. */
void escort_dismiss(struct seccomp_thread *thread)
{
	struct mailbox *mailbox = thread->mailbox;
	struct escort *escort = thread->escort.escort;
	if (!escort)
		return;
	escort->thread = NULL;
	thread->escort.escort = NULL;
	__atomic_store_n(&mailbox->bell, 0, __ATOMIC_SEQ_CST);
	if (!state_replace(mailbox, STATE_POSTED, STATE_RINGING))
		state_replace(mailbox, STATE_TAKEN, STATE_RINGING);
	sleeper_wake(escort->bell);
	escort_wake(escort->bell);
}

/* False if it was not rung in time. */
static bool bell_await(struct bell *bell)
{
	const struct timespec patience = {.tv_nsec = PATIENCE_NS};
	const long result = host_call(SYS_futex, &bell->is_rung, FUTEX_WAIT, 0, &patience);
	__atomic_store_n(&bell->is_rung, 0, __ATOMIC_SEQ_CST);
	return result != -ETIMEDOUT;
}

/* A call that blocks is rung in after all, so that whoever wakes the thread can do so on its own core. */
static void call_serve(struct escort *escort)
{
	if (!escort->thread || !state_replace(escort->thread->mailbox, STATE_POSTED, STATE_TAKEN))
		return;
	seccomp_thread_posted(escort->thread);
	fibers_run();
	if (escort->thread && escort->thread->parked)
		escort_dismiss(escort->thread);
}

static void escort_run(void *argument)
{
	struct escort *escort = argument;
	for (bool is_out = true; is_out;) {
		const bool was_rung = bell_await(escort->bell);
		kernel_enter();
		if (!was_rung && escort->thread)
			escort_dismiss(escort->thread);
		call_serve(escort);
		is_out = escort->is_out = escort->thread != NULL;
		kernel_leave();
		sleeper_wake(escort->bell);
	}
}

/* The lane's thread has just been woken on the stub's core, so it is the one to stay there. */
static void escort_assign(struct seccomp_thread *thread)
{
	struct escort *escort = escorts;
	while (escort < escorts + escort_count && escort->is_out)
		escort++;
	if (escort == escorts + escort_count || !lane_thread_borrow(escort_run, escort))
		return;
	escort->is_out = true;
	escort->thread = thread;
	thread->escort.escort = escort;
	thread->mailbox->bell = bell_stub_address(escort->bell);
}

void escort_review(struct seccomp_thread *thread, bool stays_here)
{
	struct escort_record *record = &thread->escort;
	const bool has_slept = thread->whereabouts.park_count != fiber_park_count();
	const bool is_crowded = seccomp_space_of(thread->base.space)->lane->running > 1 &&
	                        placement_running_count() >= placement_core_count();
	if (has_slept || thread->spin.watch)
		record->need = 0;
	else if (is_crowded)
		record->need = MIN(record->need + NEED_PER_CROWDED_RUN, MOST_NEED);
	else
		record->need -= record->need > 0;

	/* The host leaves a parted or piled-up pair so for milliseconds. A ring mends either. */
	const bool is_placed_well =
	        stays_here && (!record->escort || (int)thread->mailbox->core == sched_getcpu());
	record->misplaced_runs = is_placed_well ? 0 : record->misplaced_runs + 1;
	if (record->need == 0 || record->misplaced_runs >= MOST_MISPLACED_RUNS)
		escort_dismiss(thread);
	else if (record->need >= NEED_TO_ESCORT && is_placed_well && !record->escort && thread->ringing)
		escort_assign(thread);
}

int escorts_start(unsigned count)
{
	CHECK(count <= ARRAY_SIZE(escorts));
	TRY(bells_seal());
	for (; escort_count < count; escort_count++)
		escorts[escort_count].bell = bell_at(escort_count);
	return lane_reliefs_start(count);
}
