/*
 * Calls to the host's kernel that return a negative errno. A fiber may change threads at any blocking point,
 * so the Sentry never reads libc's thread-local errno.
 */
#pragma once

#include <stddef.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/owned.h"

/* `host_call(SYS_read, fd, buffer, length)`. Arguments left out are zero. */
#define host_call(...) HOST_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define HOST_CALL_PADDED(number, a, b, c, d, e, f, ...)                                                      \
	host_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

long host_syscall(long number, long a, long b, long c, long d, long e, long f);

/* `OWNED(host_fd) file = {host_call(...)};` closes the descriptor, if any, at the end of the scope. */
struct host_fd {
	int number; /* negative for none */
};

void host_fd_cleanup(struct host_fd *fd);
/* Moves the descriptor out of its owner. */
int host_fd_take(struct host_fd *fd);
/* Does nothing for a negative number. */
void host_close(int fd);

/* A new memfd of `size_bytes` zeros that can be sealed. Returns the descriptor. */
MUST_CHECK int host_memfd_new(const char *name, size_t size_bytes);

/* Fills `buffer` from the host's random number generator. */
void host_random(void *buffer, size_t length);
