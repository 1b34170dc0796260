/*
 * A stand-in: the host process whose id an engine is given. It has the stdio of one process in a sandbox,
 * passes signals on to it, exits with its status, and takes it along if it is killed. That of a sandbox's
 * first container also runs the sandbox.
 *
 * The command that forks it has the last word: until stand_in_release, the command's death ends the stand-in.
 */
#pragma once

#include "launcher/sandbox.h"
#include "runsc-compat/host/console.h"
#include "runsc-compat/spec/spec.h"
#include "runsc-compat/state/container.h"

/* What a container ends with when its sandbox or its stand-in is killed. */
#define STATUS_KILLED 137

struct stand_in_plan {
	struct container *container;
	struct description *description;
	const struct process_spec *process;
	/* For a container's first process; NULL for any other. */
	const struct spec *spec;
	/* The first container of the sandbox that it joins, or NULL. */
	const struct container *host;
	bool joins_cgroup; /* otherwise the command moves it */
	const char *console_socket;
};

struct stand_in_child {
	pid_t id;
	struct host_fd channel;
	struct console console; /* it has a master if the command is to relay */
};

struct stand_in_child stand_in_child_none(void);
void stand_in_child_cleanup(struct stand_in_child *stand_in);

/* The steps, in order. Each explains a failure. After the first, the process exists and waits. */
MUST_CHECK int stand_in_fork(struct stand_in_child *stand_in, const struct stand_in_plan *plan);
/* Returns once the process inside is created, or has been executed if it does not await a start. */
MUST_CHECK int stand_in_boot(struct stand_in_child *stand_in, const struct stand_in_plan *plan);
MUST_CHECK int stand_in_release(struct stand_in_child *stand_in, const char *pid_file);
/* In place of the rest: ends it, and reaps it. */
void stand_in_abandon(struct stand_in_child *stand_in);

/* Refuses a terminal that nobody would hold, and a socket that would get none. */
MUST_CHECK int stand_in_check_console(const struct process_spec *process, const char *console_socket,
                                      bool is_detached);
/* Checks that the caller has `count` descriptors from 3 on to give. */
MUST_CHECK int stand_in_check_descriptors(uint32_t count);
