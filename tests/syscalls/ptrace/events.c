/* Attaching, detaching, and the events of a tracee's life. */
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "tests/syscalls/ptrace/support.h"

#define JOB_STOP(number) ((number) | PTRACE_EVENT_STOP << 8)

TEST(attaching_has_its_rules)
{
	const pid_t child = start_sleeper();
	FAILS(ptrace(PTRACE_ATTACH, getpid(), 0, 0), EPERM);
	FAILS(ptrace(PTRACE_ATTACH, UNUSED_PID, 0, 0), ESRCH);
	FAILS(ptrace(PTRACE_CONT, child, 0, 0), ESRCH);
	OK(ptrace(PTRACE_ATTACH, child, 0, 0));
	FAILS(ptrace(PTRACE_ATTACH, child, 0, 0), EPERM);
	expect_stop(child, SIGSTOP);
	FAILS(ptrace(PTRACE_INTERRUPT, child, 0, 0), EIO);
	OK(ptrace(PTRACE_CONT, child, 0, 0));
	FAILS(ptrace(PTRACE_PEEKUSER, child, 0, 0), ESRCH);
	end_sleeper(child);
}

TEST(another_user_cannot_attach)
{
	require_root();
	pid_t child;
	CHILD (child) {
		OK(setuid(54321));
		FAILS(ptrace(PTRACE_SEIZE, getppid(), 0, 0), EPERM);
	}
	expect_exit(child, 0);
}

TEST(an_interrupted_call_goes_on_after_detaching)
{
	const struct channel channel = channel_new();
	pid_t child;
	CHILD (child) {
		int value = 0;
		OK(read(channel.fds[0], &value, sizeof value));
		_exit(value);
	}
	wait_until_asleep(child);
	OK(ptrace(PTRACE_SEIZE, child, 0, 0));
	resume_until(child, PTRACE_INTERRUPT, JOB_STOP(SIGTRAP));
	assert_int_equal(registers_of(child).orig_rax, SYS_read);
	OK(ptrace(PTRACE_DETACH, child, 0, 0));
	channel_send(channel, 3);
	expect_exit(child, 3);
}

TEST(a_listening_tracer_hears_of_sigcont)
{
	const pid_t child = start_sleeper();
	OK(ptrace(PTRACE_SEIZE, child, 0, 0));
	OK(kill(child, SIGSTOP));
	expect_stop(child, SIGSTOP);
	OK(ptrace(PTRACE_CONT, child, 0, SIGSTOP));
	expect_stop(child, JOB_STOP(SIGSTOP));
	OK(ptrace(PTRACE_LISTEN, child, 0, 0));
	FAILS(ptrace(PTRACE_CONT, child, 0, 0), ESRCH);

	OK(kill(child, SIGCONT));
	expect_stop(child, JOB_STOP(SIGTRAP));
	resume_until(child, PTRACE_CONT, SIGCONT);
	end_sleeper(child);
}

TEST(a_stopped_process_stays_stopped_after_a_visit)
{
	const pid_t child = start_sleeper();
	stop_child(child);
	OK(ptrace(PTRACE_SEIZE, child, 0, 0));
	expect_stop(child, JOB_STOP(SIGSTOP));
	OK(ptrace(PTRACE_DETACH, child, 0, 0));
	OK(kill(child, SIGCONT));
	assert_true(WIFCONTINUED(next_status(child, WCONTINUED)));
	end_sleeper(child);
}

TEST(exec_traps_a_plain_tracee)
{
	pid_t child;
	TRACEE (child)
		OK(execl("/bin/true", "true", NULL));
	resume_until(child, PTRACE_CONT, SIGTRAP);
	resume_to_exit(child, 0);
}

TEST(a_grandchild_is_traced_from_fork_to_exit)
{
	pid_t child;
	TRACEE (child) {
		block_signal(SIGCHLD);
		pid_t own;
		CHILD (own)
			OK(execl("/bin/false", "false", NULL));
		expect_exit(own, 1);
	}
	OK(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACEFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT));
	resume_until(child, PTRACE_CONT, EVENT_STOP(PTRACE_EVENT_FORK));
	const pid_t grandchild = event_message(child);
	OK(ptrace(PTRACE_DETACH, child, 0, 0));

	expect_stop(grandchild, SIGSTOP);
	resume_until(grandchild, PTRACE_CONT, EVENT_STOP(PTRACE_EVENT_EXEC));
	resume_until(grandchild, PTRACE_CONT, EVENT_STOP(PTRACE_EVENT_EXIT));
	assert_int_equal(event_message(grandchild), W_EXITCODE(1, 0));
	resume_to_exit(grandchild, 1);
	expect_exit(child, 0);
}

static void *execute_true(void *unused)
{
	OK(execl("/bin/true", "true", NULL));
	return unused;
}

TEST(a_thread_that_executes_reports_under_the_leader_s_id)
{
	pid_t child;
	TRACEE (child) {
		start_thread(execute_true, NULL);
		sleep_forever();
	}
	OK(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC));
	resume_until(child, PTRACE_CONT, EVENT_STOP(PTRACE_EVENT_CLONE));
	const pid_t thread = event_message(child);
	expect_stop(thread, SIGSTOP);
	OK(ptrace(PTRACE_CONT, child, 0, 0));
	OK(ptrace(PTRACE_CONT, thread, 0, 0));
	expect_stop(child, EVENT_STOP(PTRACE_EVENT_EXEC));
	assert_int_equal(event_message(child), thread);
	resume_to_exit(child, 0);
}

static pid_t orphan_of_tracer(long options)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	const struct channel channel = channel_new();
	pid_t tracer;
	CHILD (tracer) {
		pid_t tracee;
		TRACEE (tracee)
			_exit(4);
		OK(ptrace(PTRACE_SETOPTIONS, tracee, 0, options));
		channel_send(channel, tracee);
	}
	expect_exit(tracer, 0);
	return channel_receive(channel);
}

TEST(a_tracer_s_death_frees_or_kills_its_tracees)
{
	expect_exit(orphan_of_tracer(0), 4);
	expect_killed(orphan_of_tracer(PTRACE_O_EXITKILL), SIGKILL);
}

TEST(a_seccomp_filter_can_call_the_tracer)
{
	pid_t child;
	TRACEE (child) {
		struct sock_filter filter[] = {
		        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE | 9),
		        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		};
		OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
		OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
		OK(syscall(SYS_getppid));
		FAILS(syscall(SYS_getppid), ENOSYS);
	}
	OK(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESECCOMP));
	resume_until(child, PTRACE_CONT, EVENT_STOP(PTRACE_EVENT_SECCOMP));
	assert_int_equal(event_message(child), 9);
	OK(ptrace(PTRACE_DETACH, child, 0, 0));
	expect_exit(child, 0);
}
