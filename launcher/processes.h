/* The supervisor's children: the Gofers, and the warden, beneath which the Sentry and its stubs run. */
#pragma once

#include "launcher/stand_in.h"

struct processes {
	struct child gofer;
	struct child network_gofer;
	struct child warden;
	struct host_fd lifeline; /* the other end of SENTRY_FD_SUPERVISOR */
};

/* Explains a failure on stderr. Either way, processes_end must follow. */
MUST_CHECK int processes_start(struct processes *processes, struct description *description,
                               struct stand_in *stand_in);

/* Whether the sandbox has ended, or cannot go on. Does not wait. */
bool processes_have_ended(struct processes *processes);

/*
 * Ends the sandbox if it still runs, and waits until no process of it is left. Returns the warden's exit
 * status, or explains on stderr which process failed. `signal_fd` reports SIGCHLD.
 */
MUST_CHECK int processes_end(struct processes *processes, int signal_fd);
