/* The launcher's two children: the Gofer, and the warden, beneath which the Sentry and its stubs run. */
#pragma once

#include <signal.h>

#include "launcher/stdio/streams.h"

struct child {
	pid_t id; /* 0 if it was never started */
	bool has_ended;
	siginfo_t end;
};

struct processes {
	struct child gofer;
	struct child warden;
	struct host_fd control;
	struct host_fd relay;
};

/* Explains a failure on stderr. Either way, processes_end must follow. */
MUST_CHECK int processes_start(struct processes *processes, const struct description *description,
                               const struct streams *streams);

/* Whether the sandbox has ended, or cannot go on. Does not wait. */
bool processes_have_ended(struct processes *processes);

/*
 * Ends the sandbox if it still runs, and waits until no process of it is left. Returns the warden's exit
 * status, or explains on stderr which process failed. `signal_fd` reports SIGCHLD.
 */
MUST_CHECK int processes_end(struct processes *processes, int signal_fd);
