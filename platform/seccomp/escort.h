/*
 * Escorts: host threads that each serve one busy thread, when it shares its lane with another and every core
 * is in use. The lane's one thread would serve them in turn. An escort and its stub wake each other by a
 * bell (see stub/bells.h), and with no core idle the host keeps the two together. Any stub can make an escort
 * wake, or sleep for its patience; the call then goes by the lane.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct seccomp_thread;

/* What the escorts keep for each thread. */
struct escort_record {
	struct escort *escort;
	unsigned need; /* rises with each run that would have gained from one, and falls with the others */
	unsigned misplaced_runs; /* in a row */
};

/* Needs the bells. */
MUST_CHECK int escorts_start(unsigned count);

/* On the thread's own fiber, before each run, with what placement_begin_run has said. */
void escort_review(struct seccomp_thread *thread, bool stays_here);
/* From now on the thread rings, also with a call that it has already posted. */
void escort_dismiss(struct seccomp_thread *thread);
