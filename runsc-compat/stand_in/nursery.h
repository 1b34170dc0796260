/*
 * Giving a container that joins a sandbox a cgroup of its own. All its address spaces descend from a few
 * stubs, which are moved once. The Sentry's word on which they are is distrusted: only its own stubs can be
 * moved.
 */
#pragma once

#include "runsc-compat/stand_in/stand_in.h"

/* Takes the stubs' ids as the Sentry sees them. Explains a failure. */
MUST_CHECK int nursery_place(const struct stand_in_plan *plan, const int32_t *ids, unsigned count);

/* A failure, as for want of privilege, is a warning. */
void oom_score_set(pid_t pid, int score);
