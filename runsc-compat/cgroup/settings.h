/* Turns a spec's resources into the contents of control files, and writes them. */
#pragma once

#include "runsc-compat/cgroup/cgroup.h"

#define CPU_DEFAULT_PERIOD_US 100000

/* Whether any is set. */
bool resources_are_set(const struct resources *resources);

/* The equivalents on cgroup v2 of v1's weights. */
uint64_t cpu_weight_of_shares(uint64_t shares);
uint64_t io_weight_of_block_weight(uint64_t weight);
/* What pids.max must be for the workload to have this many tasks, which the Sentry counts exactly. */
int64_t host_task_limit(int64_t task_limit);

/* Explains a failure, under the name of the spec's field. */
MUST_CHECK int cgroup_apply(const struct cgroup *cgroup, const struct resources *resources);
