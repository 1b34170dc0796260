#include "platform/start.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/events.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/log.h"
#include "base/offload.h"
#include "base/thread.h"
#include "platform/host/isolate.h"
#include "platform/host/process.h"
#include "platform/kvm/device.h"
#include "platform/kvm/kvm.h"
#include "platform/stub/bells.h"
#include "platform/stub/operations.h"
#include "platform/stub/stub.h"
#include "platform/stub/template.h"
#include "platform/x86_64/fpu.h"

static void step_require(long result, const char *what)
{
	if (result < 0)
		log_fatal("cannot %s: %s", what, error_text(result));
}

/*
 * The Sentry and the warden take no signal but SIGKILL and their own faults. Children's ends come by
 * signalfd.
 */
static void signals_block(void)
{
	sigset_t blocked;
	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGCHLD, SIG_DFL);
}

/* Returns in the child, which dies with the warden. True if it has a PID namespace. */
static bool warden_leave_behind(int lifeline)
{
	if (getsid(0) != getpid())
		log_fatal("the Sentry needs a session of its own; start it with `sentry run`");
	int sockets[2] = {-1, -1};
	step_require(host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets),
	             "make a socket");
	step_require(host_call(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
	OWNED(host_fd) warden = {host_call(SYS_pidfd_open, getpid(), 0)};
	step_require(warden.number, "open a pidfd (Linux 5.11 or later is needed)");

	const bool has_namespaces = isolate_children();
	const pid_t sentry = fork();
	step_require(sentry < 0 ? -errno : 0, "fork the Sentry");
	if (sentry > 0)
		warden_run(sentry, sockets[0], lifeline);

	host_close(sockets[0]);
	step_require(host_call(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL), "tie the Sentry to the warden");
	if (poll(&(struct pollfd){.fd = warden.number, .events = POLLIN}, 1, 0) != 0)
		_exit(EXIT_OWN_FAILURE);
	host_processes_init(sockets[1], has_namespaces);
	return has_namespaces;
}

static void backend_start(enum platform_kind kind)
{
	if (kind != PLATFORM_PTRACE) {
		stub_backend = &seccomp_backend;
		const int result = seccomp_backend.start();
		if (result == 0)
			return;
		if (kind == PLATFORM_SECCOMP)
			log_fatal("the seccomp platform does not work here (%s): it needs Linux 5.19, "
			          "FSGSBASE and no "
			          "outer seccomp listener; try --platform ptrace",
			          error_text(result));
	}
	stub_backend = &ptrace_backend;
	const int result = ptrace_backend.start();
	if (result < 0)
		log_fatal("the ptrace platform does not work here (%s)%s", error_text(result),
		          kind == PLATFORM_PTRACE ? "; try --platform seccomp"
		                                  : ", nor does the seccomp platform");
}

/* Each of these two returns the bits that choose the Sentry's filter. */
static unsigned stub_platform_start(enum platform_kind kind)
{
	platform_operations = &stubs_operations;
	step_require(stubs_init(), "watch for children");
	step_require(template_area_reserve(), "find room for the stub");
	backend_start(kind);
	return SENTRY_WITH_STUBS | (stub_backend == &ptrace_backend ? SENTRY_WITH_PTRACE
	                            : bells_exist()                 ? SENTRY_WITH_BELLS
	                                                            : 0);
}

static unsigned kvm_platform_start(int device)
{
	platform_operations = &kvm_operations;
	const int result = kvm_start(device);
	if (result < 0)
		log_fatal("the kvm platform does not work here: cannot make a virtual machine (%s)%s",
		          error_text(result),
		          result == -ENOMEM ? "; it reserves 4 TiB of addresses, so check ulimit -v" : "");
	host_close(device);
	return SENTRY_WITH_KVM;
}

static int kvm_device_require(void)
{
	const char *reason = NULL;
	const int device = kvm_device_open(&reason);
	if (device < 0)
		log_fatal("the kvm platform does not work here: %s (%s)", reason, error_text(device));
	return device;
}

void platform_start(enum platform_kind kind, int lifeline)
{
	/* Fibers change threads, and allocate only under the kernel lock. */
	mallopt(M_ARENA_MAX, 1);
	signals_block();
	const bool has_namespaces = warden_leave_behind(lifeline);
	const int device = kind == PLATFORM_KVM ? kvm_device_require() : -1;
	isolate_self(has_namespaces);

	kernel_enter();
	step_require(events_init(), "make an epoll instance");
	step_require(timers_init(), "make a timer");
	step_require(fpu_init(), "handle this processor's FPU state");
	const unsigned features =
	        kind == PLATFORM_KVM ? kvm_platform_start(device) : stub_platform_start(kind);
	step_require(offload_init(), "start worker threads");
	threads_await_start();
	isolate_syscalls(features | (has_namespaces ? SENTRY_WITH_PID_NAMESPACE : 0));
}

void platform_serve(void)
{
	kernel_leave();
	events_run();
}

void platform_exit(int status)
{
	_exit(status);
}
