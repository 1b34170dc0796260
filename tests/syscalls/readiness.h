/* Helpers for tests of descriptors that carry data. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define COMMON_EVENTS (POLLIN | POLLOUT | POLLPRI | POLLRDHUP)

static inline int events_now(int fd)
{
	struct pollfd entry = {.fd = fd, .events = COMMON_EVENTS};
	OK(poll(&entry, 1, 0));
	return entry.revents;
}

/* Returns once one of `events` holds, or an error or a hang-up. */
static inline int await_events(int fd, short events)
{
	struct pollfd entry = {.fd = fd, .events = events};
	assert_int_equal(poll(&entry, 1, -1), 1);
	return entry.revents;
}

static inline void put_text(int fd, const char *text)
{
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

/* One read gives exactly this. */
static inline void expect_read(int fd, const char *text)
{
	char buffer[256] = {0};
	assert_int_equal(read(fd, buffer, sizeof buffer - 1), strlen(text));
	assert_string_equal(buffer, text);
}

static inline int ioctl_number(int fd, unsigned long request)
{
	int number = -1;
	OK(ioctl(fd, request, &number));
	return number;
}

static inline void block_signal(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
}

static inline void await_signal(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	assert_int_equal(sigwaitinfo(&set, NULL), number);
}

static inline void handler_that_returns(int number)
{
	(void)number;
}

static inline void catch_signal(int number, int flags)
{
	OK(sigaction(number, &(struct sigaction){.sa_handler = handler_that_returns, .sa_flags = flags},
	             NULL));
}

/* Sends a pattern in writes of many sizes from a child, and checks that all of it arrives in order. */
static inline void expect_bulk_transfer(int from, int to)
{
	enum {
		TOTAL = 4 << 20,
		PERIOD = 251,
		LONGEST = 200000
	};
	static unsigned char pattern[LONGEST + PERIOD];
	static unsigned char got[LONGEST];
	for (size_t i = 0; i < sizeof pattern; i++)
		pattern[i] = i % PERIOD;
	pid_t child;
	CHILD (child) {
		for (size_t at = 0, size = 1; at < TOTAL; at += size) {
			size = (size * 7 + 3) % LONGEST + 1;
			size = size < TOTAL - at ? size : TOTAL - at;
			assert_int_equal(write(from, pattern + at % PERIOD, size), size);
		}
	}
	OK(close(from));
	size_t at = 0;
	for (ssize_t count; (count = OK(read(to, got, at % 70001 + 1))) > 0; at += count)
		assert_int_equal(memcmp(got, pattern + at % PERIOD, count), 0);
	assert_int_equal(at, TOTAL);
	expect_exit(child, 0);
}
