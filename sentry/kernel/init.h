/*
 * The built-in init: PID 1 of the root PID namespace, which runs no workload code and is in no container. It
 * is the parent of every process that is started from outside, and reaps them and all orphans.
 */
#pragma once

#include "sentry/kernel/container.h"

struct init_setup {
	const struct cred *cred;
	struct namespace_set *namespaces;
	/*
	 * Runs on init's fiber when a child that init_spawn made has ended, stopped or continued, with the
	 * wait status. Orphans are reaped in silence.
	 */
	void (*command_changed)(struct process *command, int status);
};

/* Takes its own references. Sets `kernel.init` and queues its fiber. Needs no fiber itself. */
MUST_CHECK int init_start(const struct init_setup *setup);

enum spawn_session {
	SPAWN_IN_INITS_SESSION,
	SPAWN_IN_NEW_SESSION, /* that has no leader, so that no process's exit hangs the others up */
	SPAWN_AS_SESSION_LEADER,
};

struct spawn_request {
	struct container *container;
	enum spawn_session session;
	/*
	 * Runs on the child's fiber, and may block: it adjusts the child and calls task_execute. If it
	 * returns 0 having done so, the program runs; otherwise the child exits with that code.
	 */
	int (*start)(struct task *task, void *argument);
	void *argument;
};

/*
 * Makes a child of init that leads a new group, at the root of the container. It starts as user 0 with every
 * capability, no descriptor, no umask, and init's limits. `*out` gets a reference. Does not block.
 */
MUST_CHECK int init_spawn(const struct spawn_request *request, struct process **out);
