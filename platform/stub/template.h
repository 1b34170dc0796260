/*
 * Templates: stubs that never run workload code, and from which every new address space is forked. They are
 * forked from the Sentry at start-up, since an exec would unshare the descriptor table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Chooses where the stub's area lies, and so platform_address_limit(). */
MUST_CHECK int template_area_reserve(void);

/* The address in every stub of a label in stub.S. */
uint64_t template_address(const uint8_t *label);

struct template_setup {
	bool traced;
	/* Runs in the child, which still has libc. */
	int (*prepare)(void *argument);
	void *argument;
	unsigned filter_flags;
	uint64_t mailbox; /* gets the result of installing the filter; without one, the child hits a
	                     breakpoint */
};

/* Returns the child's pid. If it fails before it reaches the stub's code, it exits with the errno. */
MUST_CHECK pid_t template_fork(const struct template_setup *setup);

/* Kills and reaps a template that did not come up, and returns `error`, or the errno that it exited with. */
int template_abandon(pid_t pid, int error);
