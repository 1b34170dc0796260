#include "platform/kvm/scheduler.h"

#include "base/math.h"
#include "platform/kvm/watcher.h"

#define SLICE_NS (3 * NS_PER_MS)
/* With a few more vCPUs than cores, the host lets a thread that has just woken ahead of the busy ones. */
#define EXTRA_VCPUS 2

static TAILQ_HEAD(, thread) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct vcpu *serving; /* the one whose host thread is running fibers */
static unsigned held_count;
static unsigned cores;

static void slices_review(struct timer *timer)
{
	if (TAILQ_EMPTY(&waiting))
		return;
	const int64_t now_ns = monotonic_now_ns();
	for (unsigned i = 0; i < vcpu_count; i++)
		if (vcpus[i].slice_end_ns <= now_ns)
			vcpu_kick(&vcpus[i]);
	timer_arm(timer, now_ns + SLICE_NS);
}

static struct timer slice_timer = {.expired = slices_review};

static void vcpu_grant(struct vcpu *vcpu, struct thread *thread)
{
	vcpu->holder = thread;
	thread->vcpu = vcpu;
	held_count++;
}

static void vcpu_pass_on(struct vcpu *vcpu)
{
	struct thread *next = TAILQ_FIRST(&waiting);
	if (vcpu->holder || !next)
		return;
	TAILQ_REMOVE(&waiting, next, queue_link);
	vcpu_grant(vcpu, next);
	vcpu->slice_end_ns = monotonic_now_ns() + SLICE_NS;
	fiber_wake(next->waiter);
}

static void holder_wake(struct vcpu *vcpu)
{
	if (vcpu->holder && vcpu->holder->waiter)
		fiber_wake(vcpu->holder->waiter);
}

static void vcpu_serve(struct vcpu *vcpu)
{
	serving = vcpu;
	holder_wake(vcpu);
	fibers_run();
	vcpu_pass_on(vcpu);
	fibers_run();
	if (!vcpu->holder && vcpu->account_ns)
		vcpu_account(vcpu, NULL);
	serving = NULL;
	/* The thread that just got it may have been interrupted, and given it back unused. */
	vcpu_pass_on(vcpu);
}

int scheduler_start(int device, unsigned core_count)
{
	static const struct vcpu_events events = {.serve = vcpu_serve, .cancelled = holder_wake};
	cores = core_count;
	return vcpus_start(device, MIN(core_count + EXTRA_VCPUS, MAX_VCPUS), &events);
}

/* The caller's own host thread is the best choice, since it needs no waking. */
static struct vcpu *free_vcpu_choose(const struct thread *thread)
{
	const bool can_serve = serving && !serving->holder;
	if (!TAILQ_EMPTY(&waiting))
		return can_serve && serving == thread->residence && monotonic_now_ns() < serving->slice_end_ns
		               ? serving
		               : NULL;
	if (can_serve)
		return serving;
	if (thread->residence && !thread->residence->holder)
		return thread->residence;
	for (unsigned i = 0; i < vcpu_count; i++)
		if (!vcpus[i].holder)
			return &vcpus[i];
	return NULL;
}

static int turn_await(struct thread *thread)
{
	TAILQ_INSERT_TAIL(&waiting, thread, queue_link);
	if (!slice_timer.armed)
		timer_arm(&slice_timer, monotonic_now_ns() + SLICE_NS / 4);
	thread->waiter = fiber_current();
	while (!thread->vcpu && !thread->interrupted)
		fiber_park();
	thread->waiter = NULL;
	if (!thread->vcpu)
		TAILQ_REMOVE(&waiting, thread, queue_link);
	return thread->interrupted ? -EINTR : 0;
}

static void residence_end(struct thread *thread, bool saves_fpu)
{
	struct vcpu *vcpu = TAKE(thread->residence);
	if (!vcpu)
		return;
	if (saves_fpu)
		processor_fpu_save(&vcpu->processor, &thread->context);
	if (vcpu->account_ns)
		vcpu_account(vcpu, NULL);
	vcpu->resident = NULL;
}

static int residence_begin(struct thread *thread)
{
	struct vcpu *vcpu = thread->vcpu;
	if (vcpu->resident == thread)
		return 0;
	if (vcpu->resident)
		residence_end(vcpu->resident, true);
	residence_end(thread, true);
	TRY(processor_fpu_load(&vcpu->processor, &thread->context));
	vcpu->resident = thread;
	thread->residence = vcpu;
	return 0;
}

int scheduler_acquire(struct thread *thread)
{
	struct vcpu *vcpu = free_vcpu_choose(thread);
	if (vcpu && TAILQ_EMPTY(&waiting) && vcpu->resident != thread)
		vcpu->slice_end_ns = monotonic_now_ns() + SLICE_NS;
	if (vcpu)
		vcpu_grant(vcpu, thread);
	int result = vcpu ? 0 : turn_await(thread);
	if (result == 0)
		result = residence_begin(thread);
	if (result < 0)
		scheduler_release(thread);
	return result;
}

void scheduler_enter(struct thread *thread)
{
	vcpu_account(thread->vcpu, &thread->cpu_time.user_ns);
	vcpu_enter(thread->vcpu, &thread->space->tables, thread->vcpu == serving);
}

void scheduler_await(struct thread *thread)
{
	thread->waiter = fiber_current();
	while (!thread->has_posted && !vcpu_is_outside(thread->vcpu))
		fiber_park();
	thread->waiter = NULL;
}

void scheduler_release(struct thread *thread)
{
	struct vcpu *vcpu = thread->vcpu;
	if (!vcpu)
		return;
	watcher_forget(vcpu);
	vcpu_stop(vcpu);
	processor_finish(&vcpu->processor);
	/* What its host thread does next is to serve the call. */
	if (vcpu->resident == thread)
		vcpu_account(vcpu, vcpu == serving ? &thread->cpu_time.system_ns : NULL);
	thread->vcpu = NULL;
	thread->mailbox = NULL;
	thread->has_posted = false;
	vcpu->holder = NULL;
	held_count--;
	if (vcpu != serving)
		vcpu_pass_on(vcpu);
}

void scheduler_evict(struct thread *thread, bool saves_fpu)
{
	scheduler_release(thread);
	residence_end(thread, saves_fpu);
}

bool scheduler_has_spare_core(void)
{
	return held_count < cores;
}
