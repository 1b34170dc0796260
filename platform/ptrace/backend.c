/* The ptrace platform: its template, and cloning. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/fiber.h"
#include "base/host.h"
#include "platform/ptrace/x86_64/tracee.h"
#include "platform/stub/nursery.h"
#include "platform/stub/template.h"

/* A thread without a stub, in `shared` or else in a new space. */
static int tracee_new(struct platform_space *shared, struct platform_thread **out)
{
	OWNED(platform_space) *space = shared ? platform_space_ref(shared) : stub_space_new(sizeof *space);
	struct platform_thread *thread = space ? stub_thread_new(sizeof(struct tracee), space) : NULL;
	if (!thread)
		return -ENOMEM;
	*out = thread;
	return 0;
}

static int template_prepare(UNUSED void *argument)
{
	TRY(host_call(SYS_ptrace, PTRACE_TRACEME));
	const uint64_t none = 0;
	return host_call(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
}

static int template_await(pid_t pid)
{
	siginfo_t child = {0};
	TRY(host_call(SYS_waitid, P_PID, pid, &child, WEXITED | WNOWAIT, NULL));
	if (child.si_code != CLD_TRAPPED || child.si_status != SIGTRAP)
		return -ESRCH;
	TRY(tracee_result(pid));
	/* Children inherit the options. */
	TRY(host_call(SYS_ptrace, PTRACE_SETOPTIONS, pid, 0, PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD));
	return tracee_fpu_init(pid);
}

static int backend_start(void)
{
	OWNED(platform_thread) *thread = NULL;
	TRY(tracee_new(NULL, &thread));
	const pid_t pid =
	        TRY(template_fork(&(struct template_setup){.traced = true, .prepare = template_prepare}));
	const int result = template_await(pid);
	if (result < 0)
		return template_abandon(pid, result);
	TRY(stub_adopt(thread, pid));
	nursery_add_template(TAKE(thread));
	return 0;
}

static int thread_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	OWNED(platform_thread) *child = NULL;
	TRY(tracee_new(share_memory ? parent->space : NULL, &child));

	parent->may_have_stray = true;
	const uint64_t flags = STUB_CLONE_FLAGS | CLONE_PTRACE | (share_memory ? STUB_CLONE_SHARING : 0);
	const long pid = tracee_call(parent, &(struct stub_call){SYS_clone, {flags}});
	parent->may_have_stray = pid == -ESRCH;
	if (stub_adopt(child, TRY(pid)) < 0)
		return -EAGAIN;

	/* The child starts by stopping, which may have been reported before it was known. */
	tracee_of(child)->stopped = tracee_result(pid) == 0;
	if (stub_await(child, &tracee_of(child)->stopped) < 0)
		return -EAGAIN;
	*out = TAKE(child);
	return 0;
}

static void thread_stopped(struct platform_thread *thread, int signal_number)
{
	if (!thread)
		return;
	tracee_of(thread)->stopped = true;
	tracee_of(thread)->stop_signal = signal_number;
	stub_wake(thread);
}

const struct stub_backend ptrace_backend = {
        .start = backend_start,
        .thread_clone = thread_clone,
        .run = tracee_run,
        .call = tracee_call,
        .compare_and_swap = tracee_compare_and_swap,
        .fpu_get = tracee_fpu_get,
        .fpu_set = tracee_fpu_set,
        .stopped = thread_stopped,
};
