/*
 * A process that the launcher has started. It stays a zombie until it is reaped, so its id cannot be reused.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/host.h"

/* All zeros is one that was never started, which never ends and needs no waiting for. */
struct child {
	pid_t id;
	bool has_ended;
	bool was_overdue; /* child_await killed it */
	siginfo_t end;
};

/* Neither waits. */
bool child_has_ended(struct child *child);
bool child_has_failed(struct child *child);

/*
 * For one whose socket has closed: waits until it has ended, and kills it if that takes long. `signal_fd`
 * reports SIGCHLD.
 */
void child_await(struct child *child, int signal_fd);
void child_reap(const struct child *child);

bool child_was_killed(const struct child *child);
/* Explains on stderr, and fails, if it was killed. `name` is as in "its Gofer process". */
MUST_CHECK int child_require_unkilled(const struct child *child, const char *name);

/* A SOCK_SEQPACKET pair. Explains a failure on stderr. */
MUST_CHECK int socket_pair_new(struct host_fd *one, struct host_fd *other);
