/* Memory barriers on other tasks. */
#pragma once

#include "base/error.h"

struct mm;
struct task;

/*
 * Blocks until every task that is running workload code, in `mm` or with NULL anywhere, has trapped, which
 * orders its memory accesses and its instruction fetches. Fails with -EINTR if the caller is killed.
 */
MUST_CHECK int barrier_on_running_tasks(struct task *task, const struct mm *mm);
