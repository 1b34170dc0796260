/*
 * Where a thread resumes. Waking it on the Sentry thread's core is cheap and waking an idle core is not, but
 * the host would be slow to notice that two threads have piled up on one. So a thread goes elsewhere if
 * another is running here, a core may be free, and the two are not just taking turns.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"

struct whereabouts {
	bool is_running;
	int core;            /* where it was last woken, or -1 if that is not known */
	int64_t awake_ns;    /* since when it has not slept in the Sentry */
	uint64_t park_count; /* its fiber's, but for sleeps */
	LIST_ENTRY(whereabouts) link;
};

void placement_init(unsigned core_count);

/* On the thread's own fiber, before and after each run. True if it is to wake on this core. */
bool placement_begin_run(struct whereabouts *thread, int64_t now_ns);
void placement_end_run(struct whereabouts *thread);

/* Threads that are in workload code. */
unsigned placement_running_count(void);
const struct whereabouts *placement_first_running(void);
/* Whether one of them was last woken there. */
bool placement_core_is_taken(int core);
unsigned placement_core_count(void);
