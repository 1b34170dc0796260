/* Running a hook or a helper on the host, to its end. Its output is distrusted. */
#pragma once

#include <sys/types.h>

#include "base/bytes.h"

struct program {
	const char *title; /* what a failure is reported as */
	const char *path;
	const char *const *arguments; /* these two end with a NULL */
	const char *const *environment;
	const char *folder; /* where it starts; NULL for the caller's */
	struct bytes input;
	uint32_t timeout_s; /* 0 for none */
	pid_t watched;      /* unless 0, a child of the caller's whose end also ends the program */

	/*
	 * If set, runs in the new process, which has its stdio by then. It may explain a failure. With no
	 * `path` it is the program, and returns its exit status.
	 */
	int (*prepare)(const void *context);
	const void *context;
};

/* Fails unless it exits with 0, and explains that with the start of its output. It dies with the caller. */
MUST_CHECK int program_run(const struct program *program);
