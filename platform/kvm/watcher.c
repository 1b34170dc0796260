#include "platform/kvm/watcher.h"

#include <semaphore.h>

#include "base/math.h"
#include "base/thread.h"
#include "base/x86_64/context.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/x86_64/exit.h"

#define QUICK_NS (150 * NS_PER_US)
#define STREAK_TO_WATCH 8
#define IDLE_NS (200 * NS_PER_US)
/* Between 10 and 100 microseconds, by processor. */
#define GUEST_SPINS 2000
#define CALLS_TO_PAY_OFF 8
#define SHORTEST_REST_NS (200 * NS_PER_US)
#define LONGEST_REST_NS (100 * NS_PER_MS)

/* By vCPU. The watcher reads them without the lock, which is safe because frames stay mapped. */
static struct mailbox *watched[MAILBOX_COUNT];

static enum {
	WATCHER_ASLEEP,
	WATCHER_WOKEN,
	WATCHER_POLLING
} phase;
static sem_t wake_up;
static uint64_t answered; /* since the last rest */
static int64_t rest_ns;
static int64_t rest_end_ns;

void watcher_note_run(struct thread *thread)
{
	const int64_t now_ns = monotonic_now_ns();
	const bool is_quick = fiber_park_count() == thread->streak.park_count &&
	                      now_ns - thread->streak.last_run_ns < QUICK_NS;
	thread->streak.length = is_quick ? thread->streak.length + 1 : 0;
	thread->streak.last_run_ns = now_ns;
}

void watcher_note_trap(struct thread *thread)
{
	thread->streak.park_count = fiber_park_count();
}

void watcher_forget(const struct vcpu *vcpu)
{
	if (vcpu->number >= MAILBOX_COUNT || !watched[vcpu->number])
		return;
	__atomic_store_n(&watched[vcpu->number]->spins, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&watched[vcpu->number], NULL, __ATOMIC_RELAXED);
}

/* Watching that has not paid off is not tried again for longer and longer. */
static void rest_begin(void)
{
	for (unsigned i = 0; i < vcpu_count; i++)
		watcher_forget(&vcpus[i]);
	rest_ns = answered >= CALLS_TO_PAY_OFF ? 0 : MIN(2 * rest_ns + SHORTEST_REST_NS, LONGEST_REST_NS);
	rest_end_ns = monotonic_now_ns() + rest_ns;
	answered = 0;
}

void watcher_note_exit(const struct thread *thread)
{
	/* It waited in vain, so the watcher has no core after all. */
	if (thread->mailbox && watched[thread->vcpu->number] && thread->mailbox->state == STATE_POSTED)
		rest_begin();
}

void watcher_review(struct thread *thread)
{
	if (!thread->mailbox)
		return;
	const bool deserves = watched[thread->vcpu->number] || (thread->streak.length >= STREAK_TO_WATCH &&
	                                                        thread->streak.last_run_ns >= rest_end_ns);
	if (!deserves || !scheduler_has_spare_core()) {
		watcher_forget(thread->vcpu);
	} else if (phase == WATCHER_ASLEEP) {
		phase = WATCHER_WOKEN;
		sem_post(&wake_up);
	} else if (phase == WATCHER_POLLING && !watched[thread->vcpu->number]) {
		__atomic_store_n(&thread->mailbox->spins, GUEST_SPINS, __ATOMIC_RELAXED);
		__atomic_store_n(&watched[thread->vcpu->number], thread->mailbox, __ATOMIC_RELAXED);
	}
}

/* Without the lock. False if no call came. */
static bool any_post_await(void)
{
	for (const int64_t deadline_ns = monotonic_now_ns() + IDLE_NS; monotonic_now_ns() < deadline_ns;) {
		for (unsigned i = 0; i < MAILBOX_COUNT; i++) {
			const struct mailbox *mailbox = __atomic_load_n(&watched[i], __ATOMIC_RELAXED);
			if (mailbox && __atomic_load_n(&mailbox->state, __ATOMIC_RELAXED) == STATE_POSTED)
				return true;
		}
		processor_pause();
	}
	return false;
}

static void posts_serve(void)
{
	for (unsigned i = 0; i < MAILBOX_COUNT; i++) {
		struct thread *thread = vcpus[i].holder;
		if (!watched[i] || !mailbox_take(watched[i], &thread->posted))
			continue;
		thread->has_posted = true;
		fiber_wake(thread->waiter);
		fibers_run();

		/* The thread may have gone. One that is still waiting has yet to be told of its own call. */
		thread = vcpus[i].holder;
		if (thread && thread->has_posted && thread->waiter)
			vcpu_stop(&vcpus[i]);
		else if (thread && thread->has_posted)
			scheduler_release(thread);
		if (thread && thread->has_posted)
			watcher_forget(&vcpus[i]);
		answered += watched[i] != NULL;
	}
}

static void watcher_run(UNUSED void *argument)
{
	for (;;) {
		while (sem_wait(&wake_up) != 0)
			continue;
		kernel_enter();
		phase = WATCHER_POLLING;
		for (bool is_called = true; is_called;) {
			kernel_leave();
			is_called = any_post_await();
			kernel_enter();
			posts_serve();
		}
		if (answered || monotonic_now_ns() >= rest_end_ns)
			rest_begin();
		phase = WATCHER_ASLEEP;
		kernel_leave();
	}
}

int watcher_start(void)
{
	sem_init(&wake_up, 0, 0);
	return thread_start(watcher_run, NULL);
}
