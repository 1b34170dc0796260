/*
 * Holds the workload to its memory limits. The host does the paging, so the Sentry sees no fault: it polls,
 * the more often the less room is left, and only while something runs. Past a limit it kills the process that
 * holds most. That changes nothing in the kernel until the death is heard of, so a poll may run anywhere.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct limit_group;
struct mm;

/* Part of each address space. All zeros is a valid start. */
struct footprint {
	uint64_t bytes;
	uint64_t survey_serial; /* of the last survey that counted it */
	bool is_current;        /* nothing has run in the space, or written to it, since it was measured */
	bool is_condemned;
};

/* The address space is about to run workload code. */
void memory_watch_note_run(struct mm *mm);
/* The Sentry is about to copy to or from it. One syscall can copy for long enough to need a poll. */
void memory_watch_note_copy(struct mm *mm, size_t bytes);
/* A limit has changed. */
void memory_watch_reschedule(void);

/* What the group uses, measured at most a moment ago. */
uint64_t memory_watch_used_bytes(const struct limit_group *group);
