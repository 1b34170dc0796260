#include "platform/seccomp/spinner.h"

#include <semaphore.h>

#include "base/math.h"
#include "base/thread.h"
#include "base/x86_64/context.h"
#include "platform/seccomp/thread.h"

#define MAX_WATCHES 8
#define QUICK_NS (40 * NS_PER_US)
#define STREAK_TO_WATCH 16
/* How long the spinner waits for a call, and a stub for an answer. */
#define IDLE_NS (80 * NS_PER_US)
#define STUB_PATIENCE_NS (50 * NS_PER_US)
#define POLLS_PER_CLOCK_READING 32
/* Waking the spinner has paid off after so many calls. */
#define CALLS_TO_PAY_OFF 16
#define SHORTEST_REST_NS (100 * NS_PER_US)
#define LONGEST_REST_NS (200 * NS_PER_MS)

/* Only the spinner gives up `space`, so that it can look at `mailbox` without the kernel lock. */
struct watch {
	struct mailbox *mailbox;
	struct platform_space *space;
	struct seccomp_thread *thread; /* NULL once it is no longer watched */
};

/* Under the kernel lock. */
static struct {
	struct watch watches[MAX_WATCHES];
	unsigned watched_count;
	bool awake;
	bool polling; /* awake, and known to have got a core */
	uint32_t stub_spins;
	uint64_t calls_served; /* since it woke */
	int64_t rest_ns;
	int64_t rest_end_ns;
} spinner;

static sem_t wake_up;

void spinner_forget(struct seccomp_thread *thread)
{
	if (!thread->spin.watch)
		return;
	__atomic_store_n(&thread->mailbox->spins, 0, __ATOMIC_RELAXED);
	TAKE(thread->spin.watch)->thread = NULL;
	thread->spin.streak = 0;
	__atomic_store_n(&spinner.watched_count, spinner.watched_count - 1, __ATOMIC_RELAXED);
}

static void all_forget(void)
{
	for (unsigned i = 0; i < MAX_WATCHES; i++)
		if (spinner.watches[i].thread)
			spinner_forget(spinner.watches[i].thread);
}

static void watch_add(struct seccomp_thread *thread)
{
	struct watch *watch = spinner.watches;
	while (watch->space)
		if (++watch == spinner.watches + MAX_WATCHES)
			return;
	watch->space = platform_space_ref(thread->base.space);
	watch->thread = thread;
	thread->spin.watch = watch;
	__atomic_store_n(&spinner.watched_count, spinner.watched_count + 1, __ATOMIC_RELAXED);
	__atomic_store_n(&watch->mailbox, thread->mailbox, __ATOMIC_RELEASE);
	if (!spinner.awake)
		sem_post(&wake_up);
	spinner.awake = true;
}

void spinner_note_run(struct seccomp_thread *thread, int64_t now_ns)
{
	struct spin_record *record = &thread->spin;
	const bool quick =
	        fiber_park_count() == record->park_count && now_ns - record->run_start_ns < QUICK_NS;
	record->streak = quick ? record->streak + 1 : 0;
	record->run_start_ns = now_ns;

	if (placement_running_count() >= placement_core_count())
		all_forget();
	else if (!record->watch && record->streak >= STREAK_TO_WATCH && now_ns >= spinner.rest_end_ns)
		watch_add(thread);
	if (record->watch && spinner.polling && thread->mailbox->spins != spinner.stub_spins)
		thread->mailbox->spins = spinner.stub_spins;
}

void spinner_note_trap(struct seccomp_thread *thread)
{
	thread->spin.park_count = fiber_park_count();
}

void spinner_note_miss(struct seccomp_thread *thread)
{
	if (thread->spin.watch && spinner.polling && thread->mailbox->spins) {
		spinner.calls_served = 0;
		all_forget();
	}
}

static bool is_posted(const struct mailbox *mailbox)
{
	return mailbox && __atomic_load_n(&mailbox->state, __ATOMIC_RELAXED) == STATE_POSTED;
}

/* Without the lock. False if no call came. */
static bool post_await(void)
{
	for (int64_t deadline_ns = 0;;) {
		for (unsigned poll = 0; poll < POLLS_PER_CLOCK_READING; poll++) {
			for (unsigned i = 0; i < MAX_WATCHES; i++)
				if (is_posted(__atomic_load_n(&spinner.watches[i].mailbox, __ATOMIC_ACQUIRE)))
					return true;
			if (!__atomic_load_n(&spinner.watched_count, __ATOMIC_RELAXED))
				return false;
			processor_pause();
		}
		const int64_t now_ns = monotonic_now_ns();
		if (!deadline_ns)
			deadline_ns = now_ns + IDLE_NS;
		if (now_ns > deadline_ns)
			return false;
	}
}

/* False if nothing is left to watch. */
static bool posts_take(void)
{
	bool any = false;
	for (struct watch *watch = spinner.watches; watch < spinner.watches + MAX_WATCHES; watch++) {
		if (watch->space && !watch->thread) {
			watch->mailbox = NULL;
			platform_space_unref(TAKE(watch->space));
		}
		any |= watch->thread != NULL;
		uint32_t posted = STATE_POSTED;
		if (!watch->thread ||
		    !__atomic_compare_exchange_n(&watch->mailbox->state, &posted, STATE_TAKEN, false,
		                                 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		spinner.calls_served++;
		seccomp_thread_posted(watch->thread);
	}
	return any;
}

/* A thread whose call was taken and has not been answered is blocked, and whoever is to wake it may need its
 * core. */
static void blocked_forget(void)
{
	for (struct watch *watch = spinner.watches; watch < spinner.watches + MAX_WATCHES; watch++)
		if (watch->thread && watch->thread->parked)
			spinner_forget(watch->thread);
}

static void spinner_rest(void)
{
	const bool paid_off = spinner.calls_served >= CALLS_TO_PAY_OFF;
	spinner.rest_ns =
	        paid_off ? spinner.rest_ns / 4 : MIN(2 * spinner.rest_ns + SHORTEST_REST_NS, LONGEST_REST_NS);
	spinner.rest_end_ns = paid_off ? 0 : monotonic_now_ns() + spinner.rest_ns;
	spinner.calls_served = 0;
	spinner.awake = spinner.polling = false;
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

static void spinner_run(UNUSED void *argument)
{
	lane_leave_this_core_alone();
	for (;;) {
		if (sem_wait(&wake_up) != 0)
			continue;
		for (bool busy = true, called = true; busy; called = busy && post_await()) {
			kernel_enter();
			spinner.polling = true;
			if (!called)
				all_forget();
			busy = posts_take();
			fibers_run();
			blocked_forget();
			if (!busy)
				spinner_rest();
			kernel_leave();
		}
	}
}

int spinner_start(void)
{
	spinner.stub_spins = spins_measure();
	sem_init(&wake_up, 0, 0);
	return placement_core_count() > 1 ? thread_start(spinner_run, NULL) : 0;
}
