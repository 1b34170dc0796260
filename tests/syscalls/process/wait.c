/* wait4, waitid and SIGCHLD. */
#include <sys/resource.h>

#include "tests/syscalls/process/support.h"

static pid_t start_quitter(int code)
{
	pid_t child;
	CHILD (child)
		_exit(code);
	return child;
}

TEST(wait_refuses_bad_requests)
{
	siginfo_t info;
	FAILS(wait(NULL), ECHILD);
	FAILS(waitpid(getppid(), NULL, 0), ECHILD);
	FAILS(waitpid(-1, NULL, WEXITED), EINVAL);
	FAILS(waitpid(INT32_MIN, NULL, 0), ESRCH);
	FAILS(waitid(P_ALL, 0, &info, WNOHANG), EINVAL);
	FAILS(waitid(P_PID, 0, &info, WEXITED), EINVAL);
	FAILS(waitid(99, 0, &info, WEXITED), EINVAL);
}

TEST(wnohang_reports_nothing_for_a_running_child)
{
	const pid_t child = start_sleeper();
	assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
	siginfo_t info = {.si_signo = 1};
	OK(waitid(P_ALL, 0, &info, WEXITED | WNOHANG));
	assert_int_equal(info.si_signo, 0);
	assert_int_equal(info.si_pid, 0);
	end_sleeper(child);
}

TEST(wnowait_leaves_the_zombie)
{
	const pid_t child = start_quitter(6);
	siginfo_t info;
	OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	assert_int_equal(info.si_code, CLD_EXITED);
	assert_int_equal(info.si_status, 6);
	assert_int_equal(info.si_uid, getuid());
	OK(kill(child, SIGKILL));
	expect_exit(child, 6);
	FAILS(kill(child, 0), ESRCH);
}

TEST(wait_selects_by_group)
{
	const pid_t outsider = start_sleeper();
	OK(setpgid(outsider, outsider));
	OK(kill(outsider, SIGKILL));
	await_zombie(outsider);
	FAILS(waitpid(0, NULL, 0), ECHILD);
	const pid_t insider = start_quitter(0);
	assert_int_equal(waitpid(0, NULL, 0), insider);
	assert_int_equal(waitpid(-outsider, NULL, 0), outsider);
}

TEST(a_child_with_another_exit_signal_needs_wclone)
{
	block_signal(SIGUSR1);
	const pid_t child = OK(fork_with(SIGUSR1));
	if (child == 0)
		_exit(0);
	assert_int_equal(take_signal(SIGUSR1).si_pid, child);
	FAILS(waitpid(child, NULL, 0), ECHILD);
	assert_int_equal(waitpid(child, NULL, __WCLONE), child);
}

TEST(ignoring_sigchld_leaves_no_zombies)
{
	signal(SIGCHLD, SIG_IGN);
	start_quitter(0);
	FAILS(wait(NULL), ECHILD);

	OK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL));
	start_quitter(0);
	FAILS(wait(NULL), ECHILD);
}

static void do_nothing(int number)
{
	(void)number;
}

TEST(wait_returns_the_child_whose_sigchld_interrupts_it)
{
	OK(sigaction(SIGCHLD, &(struct sigaction){.sa_handler = do_nothing}, NULL));
	const pid_t parent = getpid();
	pid_t child;
	CHILD (child)
		wait_until_asleep(parent);
	assert_int_equal(wait(NULL), child);
}

static void expect_change(pid_t child, int code, int status)
{
	const siginfo_t info = take_signal(SIGCHLD);
	assert_int_equal(info.si_pid, child);
	assert_int_equal(info.si_code, code);
	assert_int_equal(info.si_status, status);
}

TEST(each_change_is_signalled_and_reported_once)
{
	block_signal(SIGCHLD);
	const pid_t child = start_sleeper();
	stop_child(child);
	expect_change(child, CLD_STOPPED, SIGSTOP);
	assert_int_equal(waitpid(child, NULL, WUNTRACED | WNOHANG), 0);

	OK(kill(child, SIGCONT));
	assert_true(WIFCONTINUED(next_status(child, WCONTINUED)));
	expect_change(child, CLD_CONTINUED, SIGCONT);
	assert_int_equal(waitpid(child, NULL, WCONTINUED | WNOHANG), 0);

	end_sleeper(child);
	expect_change(child, CLD_KILLED, SIGKILL);
}

TEST(wait4_reports_the_peak_of_memory)
{
	enum {
		TOUCHED_BYTES = 16 << 20
	};
	pid_t child;
	CHILD (child) {
		const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
		memset(OK(mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0)), 1, TOUCHED_BYTES);
	}
	struct rusage usage;
	assert_int_equal(wait4(child, NULL, 0, &usage), child);
	assert_true(usage.ru_maxrss >= TOUCHED_BYTES / 2 / 1024);
}
