/* Landlock: confinement of file access, ptrace, TCP and signals that needs no privilege. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* A folder or file, and all beneath it, that stays in reach. Never to execute, or to make a device in. */
struct landlock_grant {
	int fd;
	bool writable;
};

/*
 * Sets no_new_privs and denies the calling thread, and all it starts, everything that this host's Landlock
 * can deny but for the grants. Returns the host's Landlock ABI version, or -EOPNOTSUPP if it has none.
 */
MUST_CHECK int landlock_confine(const struct landlock_grant *grants, size_t grant_count);
/* The same, but TCP sockets can still be bound and connected. */
MUST_CHECK int landlock_confine_but_tcp(const struct landlock_grant *grants, size_t grant_count);
