#include "platform/kvm/vcpu.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "base/fiber.h"
#include "base/host.h"
#include "base/thread.h"
#include "base/timer.h"
#include "base/x86_64/context.h"
#include "platform/host/isolate.h"

/* It is blocked everywhere but inside KVM_RUN, which it ends. No handler ever runs. */
#define KICK_SIGNAL SIGUSR1
/* Most exits take less time than a sleep would. */
#define STOP_SPINS 500

enum vcpu_state {
	VCPU_OUTSIDE,
	VCPU_READY, /* its host thread is to enter */
	VCPU_INSIDE,
	VCPU_AWAITED, /* inside, and the holder of the kernel lock sleeps until it is not */
};

struct vcpu vcpus[MAX_VCPUS];
unsigned vcpu_count;

static const struct vcpu_events *events;
static int kicks; /* a signalfd, which gives each thread its own signals */
static sem_t identified;

static uint32_t state_get(const struct vcpu *vcpu)
{
	return __atomic_load_n(&vcpu->state, __ATOMIC_ACQUIRE);
}

static bool state_change(struct vcpu *vcpu, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&vcpu->state, &from, to, false, __ATOMIC_ACQ_REL,
	                                   __ATOMIC_ACQUIRE);
}

static long guest_visit(const struct vcpu *vcpu)
{
	for (;;) {
		const long result = host_call(SYS_ioctl, vcpu->processor.fd, KVM_RUN, 0);
		if (result != -EINTR)
			return result;
		struct signalfd_siginfo ignored;
		host_call(SYS_read, kicks, &ignored, sizeof ignored);
		/* An exception must not be lost, and leads straight out again. */
		if (!processor_is_delivering(&vcpu->processor))
			return result;
	}
}

static void host_thread_run(void *argument)
{
	struct vcpu *vcpu = argument;
	vcpu->host_thread = host_call(SYS_gettid);
	sem_post(&identified);
	for (;;) {
		if (!state_change(vcpu, VCPU_READY, VCPU_INSIDE)) {
			host_call(SYS_futex, &vcpu->state, FUTEX_WAIT_PRIVATE, VCPU_OUTSIDE, NULL);
			continue;
		}
		vcpu->result = guest_visit(vcpu);
		if (__atomic_exchange_n(&vcpu->state, VCPU_OUTSIDE, __ATOMIC_ACQ_REL) == VCPU_AWAITED)
			host_call(SYS_futex, &vcpu->state, FUTEX_WAKE_PRIVATE, 1);
		kernel_enter();
		events->serve(vcpu);
		kernel_leave();
	}
}

static int kick_signal_admit(const struct vcpu *vcpu)
{
	const uint64_t blocked = ~(1ULL << (KICK_SIGNAL - 1));
	const uint32_t mask[] = {sizeof blocked, (uint32_t)blocked,
	                         blocked >> 32}; /* struct kvm_signal_mask */
	return host_call(SYS_ioctl, vcpu->processor.fd, KVM_SET_SIGNAL_MASK, mask);
}

/* A timer, unlike tgkill, cannot be aimed anywhere else once the Sentry is confined. */
static int kick_timer_create(struct vcpu *vcpu)
{
	struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = KICK_SIGNAL};
	event._sigev_un._tid = vcpu->host_thread;
	return host_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &vcpu->kick_timer);
}

int vcpus_start(int device, unsigned count, const struct vcpu_events *handlers)
{
	events = handlers;
	const uint64_t kick_set = 1ULL << (KICK_SIGNAL - 1);
	kicks = TRY(host_call(SYS_signalfd4, -1, &kick_set, sizeof kick_set, SFD_NONBLOCK | SFD_CLOEXEC));
	const size_t run_bytes = TRY(host_call(SYS_ioctl, device, KVM_GET_VCPU_MMAP_SIZE, 0));
	sem_init(&identified, 0, 0);
	for (vcpu_count = 0; vcpu_count < count; vcpu_count++) {
		struct vcpu *vcpu = &vcpus[vcpu_count];
		vcpu->number = vcpu_count;
		TRY(thread_start(host_thread_run, vcpu));
		TRY(processor_create(&vcpu->processor, vcpu->number, run_bytes));
		TRY(kick_signal_admit(vcpu));
		while (sem_wait(&identified) != 0)
			continue;
		TRY(kick_timer_create(vcpu));
	}
	return 0;
}

void vcpu_enter(struct vcpu *vcpu, const struct tables *tables, bool is_awake)
{
	vcpu->tables = tables;
	CHECK(state_change(vcpu, VCPU_OUTSIDE, VCPU_READY));
	if (!is_awake)
		host_call(SYS_futex, &vcpu->state, FUTEX_WAKE_PRIVATE, 1);
}

bool vcpu_is_outside(const struct vcpu *vcpu)
{
	return state_get(vcpu) == VCPU_OUTSIDE;
}

void vcpu_kick(const struct vcpu *vcpu)
{
	const struct itimerspec long_past = {.it_value.tv_nsec = 1};
	if (!vcpu_is_outside(vcpu))
		CHECK(host_call(SYS_timer_settime, vcpu->kick_timer, TIMER_ABSTIME, &long_past, NULL) == 0);
}

void vcpu_stop(struct vcpu *vcpu)
{
	if (state_change(vcpu, VCPU_READY, VCPU_OUTSIDE)) {
		vcpu->result = -ECANCELED;
		events->cancelled(vcpu);
		return;
	}
	vcpu_kick(vcpu);
	for (unsigned spins = 0; spins < STOP_SPINS && !vcpu_is_outside(vcpu); spins++)
		processor_pause();
	state_change(vcpu, VCPU_INSIDE, VCPU_AWAITED);
	while (!vcpu_is_outside(vcpu))
		host_call(SYS_futex, &vcpu->state, FUTEX_WAIT_PRIVATE, VCPU_AWAITED, NULL);
}

void vcpus_evacuate(const struct tables *tables)
{
	for (unsigned i = 0; i < vcpu_count; i++)
		if (vcpus[i].tables == tables)
			vcpu_stop(&vcpus[i]);
}

void vcpu_account(struct vcpu *vcpu, int64_t *account_ns)
{
	const clockid_t clock = (clockid_t)(~(uint32_t)vcpu->host_thread << 3 | THREAD_CLOCK_BITS);
	struct timespec now;
	CHECK(host_call(SYS_clock_gettime, clock, &now) == 0);
	const int64_t now_ns = now.tv_sec * NS_PER_SECOND + now.tv_nsec;
	if (vcpu->account_ns)
		*vcpu->account_ns += now_ns - vcpu->accounted_ns;
	vcpu->accounted_ns = now_ns;
	vcpu->account_ns = account_ns;
}
