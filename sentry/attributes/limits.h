/* Changing resource limits, and enforcing the one on processor time. New limits are distrusted. */
#pragma once

#include "sentry/attributes/attributes.h"

/* Whether `task` may read and change the limits of another. */
bool limits_are_accessible(const struct task *task, const struct task *target);
MUST_CHECK int limit_set(const struct task *task, struct process *process, enum lx_resource resource,
                         struct lx_rlimit limit);

/* Starts, moves or stops the timer behind RLIMIT_CPU. */
void cpu_limit_apply(struct process *process);
