/* Reading the host's /proc. For the launcher and the warden; the Sentry cannot. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process_status {
	char state;
	pid_t parent;
	pid_t group;
	pid_t session;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t start_ticks; /* with the id, it names one process for as long as the host is up */
};

/* Opens /proc/PID/NAME for reading. */
MUST_CHECK int procfs_open(pid_t pid, const char *name);

/* Reads as much of /proc/PID/NAME as fits, and terminates it. */
MUST_CHECK int procfs_read(pid_t pid, const char *name, char *buffer, size_t capacity);

/* The number that follows `label`, such as "\nVmRSS:", or 0 if there is none. */
int64_t procfs_field(const char *text, const char *label);

MUST_CHECK int procfs_status(pid_t pid, struct process_status *out);
