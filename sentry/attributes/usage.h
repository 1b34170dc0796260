/* Arithmetic on resource usage. */
#pragma once

#include "sentry/attributes/attributes.h"

/* Sums everything but the peak resident size, of which it keeps the larger. */
void usage_add(struct usage *total, const struct usage *part);
/* Adds the faults and the peak size of the task's present thread, which task_usage leaves out as too slow. */
void usage_add_present_memory(struct usage *total, const struct task *task);
