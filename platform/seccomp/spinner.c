#include "platform/seccomp/spinner.h"

#include <sched.h>
#include <semaphore.h>
#include <time.h>

#include "base/host.h"
#include "base/math.h"
#include "base/thread.h"
#include "base/x86_64/context.h"
#include "platform/seccomp/thread.h"

#define MAX_WATCHES 8
/*
 * The spinner wakes after so many calls, each within QUICK_NS of the one before. This and the times below
 * leave room for a call that needs the Gofer, on a host with page-table isolation. Where they are too short,
 * spinning starts and stops all the time and gains nothing.
 */
#define STREAK_TO_WAKE 16
#define QUICK_NS (100 * NS_PER_US)
/*
 * How long the spinner waits for a call, the same while a thread waits for its turn, and a stub for an
 * answer.
 */
#define IDLE_NS (200 * NS_PER_US)
#define IDLE_IN_TURNS_NS (75 * NS_PER_US)
#define STUB_PATIENCE_NS (150 * NS_PER_US)
#define POLLS_PER_CLOCK_READING 32
/* Waking the spinner has paid off after so many calls. */
#define CALLS_TO_PAY_OFF 16
#define SHORTEST_REST_NS (100 * NS_PER_US)
#define LONGEST_REST_NS (200 * NS_PER_MS)

#define TURN_NS (300 * NS_PER_US)
/* Threads take turns if they typically run for less than about what a ring costs. */
#define BRIEF_RUN_TICKS 20000
#define LONGEST_SAMPLE_TICKS 100000
#define SAMPLE_WEIGHT 16

/* Only the spinner gives up `space`, so that it can look at `mailbox` without the kernel lock. */
struct watch {
	struct mailbox *mailbox;
	struct platform_space *space;
	struct seccomp_thread *thread; /* NULL once it is no longer watched */
};

enum spinner_state {
	SPINNER_ASLEEP,
	SPINNER_WAKING,
	SPINNER_POLLING,
	SPINNER_STOPPING,
};

/* Under the kernel lock. The spinner also glances at `state` and `queued_count` without it. */
static struct {
	enum spinner_state state;
	struct watch watches[MAX_WATCHES];
	TAILQ_HEAD(, seccomp_thread) queue; /* waiting for a turn */
	unsigned queued_count;
	uint32_t stub_spins;
	unsigned streak;
	int64_t last_call_ns;
	uint64_t calls_served; /* since it woke */
	int64_t rest_ns;
	int64_t rest_end_ns;
} spinner = {.queue = TAILQ_HEAD_INITIALIZER(spinner.queue)};

static sem_t wake_up;
DEFINE_THREAD_LOCAL(bool, is_spinner)

#define FOR_EACH_WATCH(watch)                                                                                \
	for (struct watch * (watch) = spinner.watches; (watch) < spinner.watches + MAX_WATCHES; (watch)++)

static void state_set(enum spinner_state state)
{
	__atomic_store_n(&spinner.state, state, __ATOMIC_RELAXED);
}

void spinner_forget(struct seccomp_thread *thread)
{
	if (!thread->spin.watch)
		return;
	__atomic_store_n(&thread->mailbox->spins, 0, __ATOMIC_RELAXED);
	TAKE(thread->spin.watch)->thread = NULL;
}

static void watch_add(struct seccomp_thread *thread)
{
	FOR_EACH_WATCH (watch) {
		if (watch->thread || (watch->space && !*is_spinner() && watch->mailbox != thread->mailbox))
			continue;
		if (watch->space)
			platform_space_unref(watch->space);
		watch->space = platform_space_ref(thread->base.space);
		watch->thread = thread;
		thread->spin.watch = watch;
		__atomic_store_n(&watch->mailbox, thread->mailbox, __ATOMIC_RELEASE);
		return;
	}
}

static void queue_remove(struct seccomp_thread *thread)
{
	TAILQ_REMOVE(&spinner.queue, thread, spin.queue_link);
	__atomic_store_n(&spinner.queued_count, spinner.queued_count - 1, __ATOMIC_RELAXED);
	thread->spin.queued_ns = 0;
}

static void turn_give(struct seccomp_thread *thread)
{
	queue_remove(thread);
	thread->spin.has_turn = true;
	stub_wake(&thread->base);
}

static void spinner_stop(void)
{
	state_set(SPINNER_STOPPING);
	if (*is_spinner())
		lane_keep_this_core(false);
	FOR_EACH_WATCH (watch)
		if (watch->thread)
			spinner_forget(watch->thread);
	while (spinner.queued_count)
		turn_give(TAILQ_FIRST(&spinner.queue));
}

static bool spinner_is_on(void)
{
	return spinner.state == SPINNER_WAKING || spinner.state == SPINNER_POLLING;
}

static bool is_brief(const struct seccomp_thread *thread)
{
	return thread->spin.typical_run_ticks < BRIEF_RUN_TICKS;
}

/* The threads that hold a core: those in workload code, and watched ones that are being served. */
static unsigned busy_count(void)
{
	unsigned count = placement_running_count();
	FOR_EACH_WATCH (watch)
		count += watch->thread && !watch->thread->whereabouts.is_running;
	return count;
}

static bool any_busy_is_brief(void)
{
	FOR_EACH_WATCH (watch)
		if (watch->thread && is_brief(watch->thread))
			return true;
	const struct whereabouts *each;
	unsigned seen = 0;
	for (each = placement_first_running(); each && seen++ < placement_core_count();
	     each = LIST_NEXT(each, link))
		if (is_brief(CONTAINER_OF(each, struct seccomp_thread, whereabouts)))
			return true;
	return false;
}

static bool core_is_spare(void)
{
	return busy_count() + 1 < placement_core_count();
}

static bool can_take_turns(const struct seccomp_thread *thread)
{
	return is_brief(thread) && busy_count() < placement_core_count() && any_busy_is_brief();
}

static void wake_consider(const struct seccomp_thread *thread, int64_t now_ns)
{
	spinner.streak = now_ns - spinner.last_call_ns < QUICK_NS ? spinner.streak + 1 : 0;
	spinner.last_call_ns = now_ns;
	if (spinner.streak < STREAK_TO_WAKE || now_ns < spinner.rest_end_ns ||
	    !(core_is_spare() || can_take_turns(thread)))
		return;
	state_set(SPINNER_WAKING);
	sem_post(&wake_up);
}

static int turn_await(struct seccomp_thread *thread, int64_t now_ns)
{
	spinner_forget(thread);
	thread->spin.has_turn = false;
	thread->spin.queued_ns = now_ns;
	TAILQ_INSERT_TAIL(&spinner.queue, thread, spin.queue_link);
	__atomic_store_n(&spinner.queued_count, spinner.queued_count + 1, __ATOMIC_RELAXED);
	const int result = stub_await(&thread->base, &thread->spin.has_turn);
	if (thread->spin.queued_ns)
		queue_remove(thread);
	return result;
}

int spinner_admit(struct seccomp_thread *thread, int64_t now_ns)
{
	struct spin_record *record = &thread->spin;
	if (spinner.state == SPINNER_ASLEEP)
		wake_consider(thread, now_ns);
	if (!spinner_is_on())
		return 0;

	if (record->watch) {
		if (spinner.queued_count && now_ns - TAILQ_FIRST(&spinner.queue)->spin.queued_ns > TURN_NS)
			TRY(turn_await(thread, now_ns));
	} else if (core_is_spare()) {
		watch_add(thread);
	} else if (can_take_turns(thread)) {
		TRY(turn_await(thread, now_ns));
	} else {
		spinner_stop();
	}

	if (record->watch && spinner.state == SPINNER_POLLING && thread->mailbox->spins != spinner.stub_spins)
		thread->mailbox->spins = spinner.stub_spins;
	return 0;
}

void spinner_note_trap(struct seccomp_thread *thread)
{
	struct spin_record *record = &thread->spin;
	const int64_t ticks = __atomic_load_n(&thread->mailbox->run_ticks, __ATOMIC_RELAXED);
	record->typical_run_ticks +=
	        (MIN(ticks, LONGEST_SAMPLE_TICKS) - record->typical_run_ticks) / SAMPLE_WEIGHT;
}

void spinner_note_miss(struct seccomp_thread *thread)
{
	if (thread->spin.watch && spinner.state == SPINNER_POLLING && thread->mailbox->spins) {
		spinner.calls_served = 0;
		spinner_stop();
	}
}

/* A watched thread whose call has not been answered is blocked. True if one is about to ring for that. */
static bool blocked_forget(void)
{
	bool ring_is_due = false;
	FOR_EACH_WATCH (watch) {
		struct seccomp_thread *thread = watch->thread;
		if (!thread || !thread->parked)
			continue;
		ring_is_due |= !thread->ringing && !thread->base.killed;
		spinner_forget(thread);
	}
	return ring_is_due;
}

/* The next thread wakes on this core, unless that is the spinner's. */
static void turn_pass(void)
{
	if (!spinner.queued_count || !core_is_spare())
		return;
	struct seccomp_thread *next = TAILQ_FIRST(&spinner.queue);
	watch_add(next);
	turn_give(next);
	fibers_run();
}

void spinner_note_round(void)
{
	if (!spinner_is_on())
		return;
	blocked_forget();
	turn_pass();
}

static bool post_is_seen(const struct mailbox *mailbox)
{
	if (!mailbox || __atomic_load_n(&mailbox->state, __ATOMIC_RELAXED) != STATE_POSTED)
		return false;
	frame_prefetch(mailbox);
	return true;
}

/* Without the lock. False if no call came. */
static bool post_await(void)
{
	for (int64_t start_ns = 0;;) {
		for (unsigned poll = 0; poll < POLLS_PER_CLOCK_READING; poll++) {
			FOR_EACH_WATCH (watch)
				if (post_is_seen(__atomic_load_n(&watch->mailbox, __ATOMIC_ACQUIRE)))
					return true;
			processor_pause();
		}
		const int64_t now_ns = monotonic_now_ns();
		start_ns = start_ns ? start_ns : now_ns;
		const bool in_turns = __atomic_load_n(&spinner.queued_count, __ATOMIC_RELAXED);
		if (now_ns - start_ns > (in_turns ? IDLE_IN_TURNS_NS : IDLE_NS) ||
		    __atomic_load_n(&spinner.state, __ATOMIC_RELAXED) != SPINNER_POLLING)
			return false;
	}
}

static void posts_take(void)
{
	FOR_EACH_WATCH (watch) {
		if (watch->space && !watch->thread) {
			watch->mailbox = NULL;
			platform_space_unref(TAKE(watch->space));
		}
		uint32_t posted = STATE_POSTED;
		if (!watch->thread ||
		    !__atomic_compare_exchange_n(&watch->mailbox->state, &posted, STATE_TAKEN, false,
		                                 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		/* Forged posts would keep the spinner busy, and the thread's turn from ever ending. */
		if (seccomp_thread_posted(watch->thread))
			spinner.calls_served++;
		else
			spinner_forget(watch->thread);
	}
}

static void spinner_rest(void)
{
	spinner_stop();
	posts_take();
	const bool paid_off = spinner.calls_served >= CALLS_TO_PAY_OFF;
	spinner.rest_ns =
	        paid_off ? spinner.rest_ns / 4 : MIN(2 * spinner.rest_ns + SHORTEST_REST_NS, LONGEST_REST_NS);
	spinner.rest_end_ns = paid_off ? 0 : monotonic_now_ns() + spinner.rest_ns;
	spinner.calls_served = spinner.streak = 0;
	state_set(SPINNER_ASLEEP);
}

/* It may have woken before the core that is meant for it was free. After a nap the host picks an idle one. */
static void core_find(void)
{
	if (placement_core_is_taken(sched_getcpu()) || spinner.queued_count) {
		kernel_leave();
		host_call(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = 1}, NULL);
		kernel_enter();
	}
}

static void spinner_poll(void)
{
	lane_keep_this_core(true);
	state_set(SPINNER_POLLING);
	for (bool called = true; called && spinner.state == SPINNER_POLLING;) {
		posts_take();
		fibers_run();
		if (!blocked_forget())
			turn_pass();
		kernel_leave();
		called = post_await();
		kernel_enter();
	}
}

static void spinner_run(UNUSED void *argument)
{
	*is_spinner() = true;
	for (;;) {
		if (sem_wait(&wake_up) != 0)
			continue;
		kernel_enter();
		core_find();
		if (spinner.state == SPINNER_WAKING)
			spinner_poll();
		spinner_rest();
		kernel_leave();
	}
}

/* The pause instruction takes between 10 and 150 cycles, by processor. */
static uint32_t spins_measure(void)
{
	const unsigned samples = 64;
	int64_t fastest_ns = INT64_MAX;
	for (int attempt = 0; attempt < 3; attempt++) {
		const int64_t start_ns = monotonic_now_ns();
		for (unsigned i = 0; i < samples; i++)
			processor_pause();
		const int64_t taken_ns = monotonic_now_ns() - start_ns;
		fastest_ns = MIN(fastest_ns, taken_ns);
	}
	return STUB_PATIENCE_NS * samples / MAX(fastest_ns, (int64_t)samples);
}

int spinner_start(void)
{
	spinner.stub_spins = spins_measure();
	sem_init(&wake_up, 0, 0);
	return placement_core_count() > 1 ? thread_start(spinner_run, NULL) : 0;
}
