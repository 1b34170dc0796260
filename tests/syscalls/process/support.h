/* Helpers that the tests of processes share. */
#pragma once

#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

/* An id above any pid_max. */
#define UNUSED_PID 0x7fffff00

/* Forks with clone's flags, which include the exit signal. */
static inline pid_t fork_with(unsigned long flags)
{
	return (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, 0);
}

static inline _Noreturn void sleep_forever(void)
{
	for (;;)
		pause();
}

static inline pid_t start_sleeper(void)
{
	pid_t child;
	CHILD (child)
		sleep_forever();
	return child;
}

static inline void end_sleeper(pid_t child)
{
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
	return thread;
}

/* A pipe that carries numbers from one process or thread to another. */
struct channel {
	int fds[2];
};

static inline struct channel channel_new(void)
{
	struct channel channel;
	OK(pipe(channel.fds));
	return channel;
}

static inline void channel_send(struct channel channel, int value)
{
	assert_int_equal(write(channel.fds[1], &value, sizeof value), sizeof value);
}

static inline int channel_receive(struct channel channel)
{
	int value = 0;
	assert_int_equal(TEMP_FAILURE_RETRY(read(channel.fds[0], &value, sizeof value)), sizeof value);
	return value;
}

static inline sigset_t set_of(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

static inline void block_signal(int number)
{
	const sigset_t set = set_of(number);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
}

static inline void unblock_signal(int number)
{
	const sigset_t set = set_of(number);
	OK(sigprocmask(SIG_UNBLOCK, &set, NULL));
}

/* Waits for a signal that is blocked. */
static inline siginfo_t take_signal(int number)
{
	const sigset_t set = set_of(number);
	siginfo_t info;
	assert_int_equal(TEMP_FAILURE_RETRY(sigwaitinfo(&set, &info)), number);
	return info;
}

static inline int next_status(pid_t child, int options)
{
	int status = 0;
	assert_int_equal(waitpid(child, &status, options), child);
	return status;
}

static inline void stop_child(pid_t child)
{
	OK(kill(child, SIGSTOP));
	assert_int_equal(next_status(child, WUNTRACED), W_STOPCODE(SIGSTOP));
}

static inline void await_zombie(pid_t child)
{
	siginfo_t info;
	OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT | __WALL));
}
