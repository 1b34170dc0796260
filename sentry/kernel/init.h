/* The built-in init: PID 1, which runs no workload code. It starts commands, and reaps them and all orphans.
 */
#pragma once

#include "sentry/kernel/process.h"

struct init_setup {
	/* Init takes over these references. `fds` is an empty table. */
	const struct cred *cred;
	struct namespace_set *namespaces;
	struct fs_context *fs;
	struct fd_table *fds;

	/*
	 * Runs first on init's own fiber, and may block. It builds the mounts, fills the descriptors, limits
	 * and credentials that commands inherit from init, and calls init_spawn.
	 */
	void (*boot)(struct task *init, void *argument);
	/*
	 * Runs on init's fiber when a child that init_spawn made has ended, stopped or continued, with the
	 * wait status. Orphans are reaped in silence.
	 */
	void (*command_changed)(struct process *command, int status, void *argument);
	void *argument;
};

/* Sets `kernel.init` and queues its fiber. Needs no fiber itself. */
MUST_CHECK int init_start(const struct init_setup *setup);

/*
 * Makes a child of init that leads a new group in init's session, with copies of init's descriptors, folders
 * and attributes. `start` runs on the child's fiber, and may block: it adjusts the child and calls
 * task_execute. If it returns 0 the program runs; otherwise the child exits with that code.
 * `*out` gets a reference. Init's descriptors may be closed as soon as this returns.
 */
MUST_CHECK int init_spawn(int (*start)(struct task *task, void *argument), void *argument,
                          struct process **out);
