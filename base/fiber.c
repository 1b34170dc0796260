#include "base/fiber.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/timer.h"
#include "base/x86_64/context.h"

#ifdef SENTRY_SANITIZE
#include <sanitizer/asan_interface.h>
#define STACK_BYTES (1024 * KIB)
#else
#define STACK_BYTES (256 * KIB)
#define __sanitizer_start_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#define __sanitizer_finish_switch_fiber(saved, bottom, size) ((void)(saved), (void)(bottom), (void)(size))
#define __asan_unpoison_memory_region(start, size) ((void)0)
#endif

#define GUARD_BYTES (4 * KIB)
/* What a stack is charged; few ever touch more. */
#define STACK_CHARGE_BYTES (32 * KIB)
#define MAX_SPARE_FIBERS 8
/* The lock is held for microseconds, and sleeping on it costs tens of them. */
#define LOCK_SPINS 300
#define TIME_SLICE_NS NS_PER_MS
#define MAX_RUNS_PER_ROUND 256
/* Most rounds are no longer than this, and so never read the clock. */
#define UNTIMED_RUNS_PER_ROUND 2

enum fiber_state {
	FIBER_PARKED,
	FIBER_QUEUED,
	FIBER_RUNNING,
	FIBER_FINISHED
};

struct fiber {
	void *context;
	uint8_t *stack;
	enum fiber_state state;
	void (*body)(void *argument);
	void *argument;
	void *local;
	uint64_t park_count;
	int64_t slice_end_ns; /* 0 until the first fiber_yield since it last parked */
	struct timer yield_timer;
	TAILQ_ENTRY(fiber) link; /* queued or spare */
	TAILQ_ENTRY(fiber) mutex_link;
};

static pthread_mutex_t kernel_lock = PTHREAD_MUTEX_INITIALIZER;
/* Held by the host thread that sleeps on the kernel lock, until it has that. */
static pthread_mutex_t turnstile = PTHREAD_MUTEX_INITIALIZER;

/* All under the lock, which the host thread holds for as long as it runs fibers. */
static TAILQ_HEAD(, fiber) queued = TAILQ_HEAD_INITIALIZER(queued);
static TAILQ_HEAD(, fiber) spares = TAILQ_HEAD_INITIALIZER(spares);
static unsigned spare_count;
static struct fiber *current;
static void (*leave_work)(void);
static bool has_yielded; /* work has been put off since the lock was taken */
static struct {
	void *context;
	const void *stack;
	size_t stack_bytes;
} host_thread;

static void switch_to_host_thread(enum fiber_state state)
{
	struct fiber *fiber = current;
	fiber->state = state;
	void *shadow = NULL;
	__sanitizer_start_switch_fiber(state == FIBER_FINISHED ? NULL : &shadow, host_thread.stack,
	                               host_thread.stack_bytes);
	context_switch(&fiber->context, host_thread.context);
	__sanitizer_finish_switch_fiber(shadow, &host_thread.stack, &host_thread.stack_bytes);
}

static void fiber_entry(void)
{
	__sanitizer_finish_switch_fiber(NULL, &host_thread.stack, &host_thread.stack_bytes);
	current->body(current->argument);
	switch_to_host_thread(FIBER_FINISHED);
}

static void fiber_release(struct fiber *fiber)
{
	if (fiber->stack)
		host_call(SYS_munmap, fiber->stack, STACK_BYTES);
	memory_uncharge(STACK_CHARGE_BYTES);
	memory_free(fiber);
}
DEFINE_OWNED(fiber, fiber_release)

static int spare_add(void)
{
	TRY(memory_charge(STACK_CHARGE_BYTES));
	OWNED(fiber) *fiber = memory_new(struct fiber);
	if (!fiber) {
		memory_uncharge(STACK_CHARGE_BYTES);
		return -ENOMEM;
	}
	fiber->stack =
	        (uint8_t *)TRY(host_call(SYS_mmap, NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
	                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
	TRY(host_call(SYS_mprotect, fiber->stack, GUARD_BYTES, PROT_NONE));
	struct fiber *spare = TAKE(fiber);
	TAILQ_INSERT_HEAD(&spares, spare, link);
	spare_count++;
	return 0;
}

int fiber_new(void (*body)(void *argument), void *argument, struct fiber **out)
{
	if (TAILQ_EMPTY(&spares))
		TRY(spare_add());
	struct fiber *fiber = TAILQ_FIRST(&spares);
	TAILQ_REMOVE(&spares, fiber, link);
	spare_count--;

	*fiber = (struct fiber){.stack = fiber->stack, .body = body, .argument = argument};
	fiber->context = context_make(fiber->stack + STACK_BYTES, fiber_entry);
	*out = fiber;
	return 0;
}

void fiber_discard(struct fiber *fiber)
{
	__asan_unpoison_memory_region(fiber->stack, STACK_BYTES);
	if (spare_count == MAX_SPARE_FIBERS) {
		fiber_release(fiber);
		return;
	}
	TAILQ_INSERT_HEAD(&spares, fiber, link);
	spare_count++;
}

struct fiber *fiber_current(void)
{
	return current;
}

void fiber_set_local(void *value)
{
	current->local = value;
}

void *fiber_local(void)
{
	return current ? current->local : NULL;
}

void fiber_park(void)
{
	CHECK(current);
	current->slice_end_ns = 0;
	current->park_count++;
	switch_to_host_thread(FIBER_PARKED);
}

uint64_t fiber_park_count(void)
{
	return current->park_count;
}

void fiber_wake(struct fiber *fiber)
{
	if (fiber->state != FIBER_PARKED)
		return;
	fiber->state = FIBER_QUEUED;
	TAILQ_INSERT_TAIL(&queued, fiber, link);
}

static void yield_over(struct timer *timer)
{
	fiber_wake(CONTAINER_OF(timer, struct fiber, yield_timer));
}

/* Going round by a timer frees the host thread too, which may have a lane to serve. */
void fiber_yield(void)
{
	struct fiber *fiber = current;
	const int64_t now_ns = monotonic_now_ns();
	if (!fiber->slice_end_ns)
		fiber->slice_end_ns = now_ns + TIME_SLICE_NS;
	if (now_ns < fiber->slice_end_ns)
		return;
	kernel_give_way();
	fiber->yield_timer.expired = yield_over;
	timer_arm(&fiber->yield_timer, now_ns + 1);
	while (fiber->yield_timer.armed)
		fiber_park();
}

void fiber_mutex_lock(struct fiber_mutex *mutex)
{
	struct fiber *fiber = current;
	CHECK(fiber && mutex->owner != fiber);
	if (!mutex->owner) {
		mutex->owner = fiber;
		TAILQ_INIT(&mutex->waiters);
		return;
	}
	TAILQ_INSERT_TAIL(&mutex->waiters, fiber, mutex_link);
	while (mutex->owner != fiber)
		fiber_park();
}

void fiber_mutex_unlock(struct fiber_mutex *mutex)
{
	CHECK(mutex->owner == current);
	mutex->owner = TAILQ_FIRST(&mutex->waiters);
	if (!mutex->owner)
		return;
	TAILQ_REMOVE(&mutex->waiters, mutex->owner, mutex_link);
	fiber_wake(mutex->owner);
}

void fiber_mutex_cleanup(struct fiber_mutex **held)
{
	fiber_mutex_unlock(*held);
}

static void fiber_run(struct fiber *fiber)
{
	current = fiber;
	fiber->state = FIBER_RUNNING;
	void *shadow = NULL;
	__sanitizer_start_switch_fiber(&shadow, fiber->stack, STACK_BYTES);
	context_switch(&host_thread.context, fiber->context);
	__sanitizer_finish_switch_fiber(shadow, NULL, NULL);
	current = NULL;
	if (fiber->state == FIBER_FINISHED)
		fiber_discard(fiber);
}

void kernel_enter(void)
{
	for (unsigned spin = 0; spin < LOCK_SPINS; spin++) {
		if (pthread_mutex_trylock(&kernel_lock) == 0)
			return;
		processor_pause();
	}
	pthread_mutex_lock(&turnstile);
	pthread_mutex_lock(&kernel_lock);
	pthread_mutex_unlock(&turnstile);
}

/* The thread that serves timers runs the queued fibers as it leaves. */
static void round_due(UNUSED struct timer *timer)
{
}

/*
 * Fibers can wake one another without end, and thousands can be woken at once to a long search each. So a
 * round has a bound, and then timers and stubs get a turn.
 */
void fibers_run(void)
{
	static struct timer next_round = {.expired = round_due};
	int64_t end_ns = 0;
	for (unsigned runs = 0; !TAILQ_EMPTY(&queued); runs++) {
		if (runs == UNTIMED_RUNS_PER_ROUND)
			end_ns = monotonic_now_ns() + ROUND_MAX_NS;
		if (runs == MAX_RUNS_PER_ROUND ||
		    (runs > UNTIMED_RUNS_PER_ROUND && monotonic_now_ns() >= end_ns)) {
			kernel_give_way();
			timer_arm(&next_round, monotonic_now_ns());
			return;
		}
		struct fiber *fiber = TAILQ_FIRST(&queued);
		TAILQ_REMOVE(&queued, fiber, link);
		fiber_run(fiber);
	}
}

void kernel_leave(void)
{
	fibers_run();
	void (*work)(void) = TAKE(leave_work);
	const bool gives_way = has_yielded;
	has_yielded = false;
	pthread_mutex_unlock(&kernel_lock);
	if (work)
		work();

	/* The lock is not fair: this thread would have it again before a sleeper woke. */
	if (gives_way) {
		pthread_mutex_lock(&turnstile);
		pthread_mutex_unlock(&turnstile);
	}
}

void kernel_give_way(void)
{
	has_yielded = true;
}

void kernel_on_leave(void (*work)(void))
{
	CHECK(!leave_work || leave_work == work);
	leave_work = work;
}
