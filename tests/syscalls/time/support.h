/* What the tests of clocks and timers share. */
#pragma once

#include <signal.h>
#include <time.h>

#include "tests/syscalls/harness.h"

#define MS 1000000LL
#define SECOND (1000 * MS)
#define HOUR (3600 * SECOND)

static inline int64_t to_ns(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec from_ns(int64_t ns)
{
	return (struct timespec){ns / SECOND, ns % SECOND};
}

static inline int64_t now_ns(clockid_t clock)
{
	struct timespec now;
	OK(clock_gettime(clock, &now));
	return to_ns(now);
}

static inline void sleep_ns(int64_t ns)
{
	const struct timespec duration = from_ns(ns);
	OK(nanosleep(&duration, NULL));
}

static inline sigset_t block_signal(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	return set;
}

/* Uses processor time, nearly all of it outside the kernel, until the blocked signal is pending. */
static inline void compute_until_pending(int number)
{
	sigset_t pending;
	do {
		for (volatile int i = 0; i < 1000000; i++)
			continue;
		OK(sigpending(&pending));
	} while (!sigismember(&pending, number));
}
