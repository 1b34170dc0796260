/* Helpers that the tests of ptrace share. */
#pragma once

#include <sys/ptrace.h>
#include <sys/user.h>

#include "tests/syscalls/process/support.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
#define EVENT_STOP(event) (SIGTRAP | (event) << 8)

/* Runs the block that follows in a child, which is traced and stopped at its start. */
#define TRACEE(pid) for ((pid) = fork_tracee(); (pid) == 0; (pid) = child_exit())

static inline void expect_stop(pid_t tracee, int code)
{
	assert_int_equal(next_status(tracee, __WALL), W_STOPCODE(code));
}

static inline pid_t fork_tracee(void)
{
	const pid_t child = child_fork();
	if (child == 0) {
		OK(ptrace(PTRACE_TRACEME, 0, 0, 0));
		OK(kill(getpid(), SIGSTOP));
	} else {
		expect_stop(child, SIGSTOP);
	}
	return child;
}

static inline void resume_until(pid_t tracee, enum __ptrace_request request, int code)
{
	OK(ptrace(request, tracee, 0, 0));
	expect_stop(tracee, code);
}

static inline void resume_to_exit(pid_t tracee, int status)
{
	OK(ptrace(PTRACE_CONT, tracee, 0, 0));
	expect_exit(tracee, status);
}

static inline struct user_regs_struct registers_of(pid_t tracee)
{
	struct user_regs_struct registers;
	OK(ptrace(PTRACE_GETREGS, tracee, 0, &registers));
	return registers;
}

static inline unsigned long event_message(pid_t tracee)
{
	unsigned long message = 0;
	OK(ptrace(PTRACE_GETEVENTMSG, tracee, 0, &message));
	return message;
}
