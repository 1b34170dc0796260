/* Clocks by the ids that the workload gives, which are distrusted: system-wide ones, and processor time. */
#pragma once

#include "base/error.h"
#include "sentry/time/interval_timer.h"

struct task;

/* The result's pid is borrowed. -EINVAL if there is no such clock. */
MUST_CHECK int clock_find(const struct task *task, int32_t id, struct clock *out);
/* The same, for a timer or a sleep: -EOPNOTSUPP if the clock can only be read. */
MUST_CHECK int clock_find_for_timer(const struct task *task, int32_t id, struct clock *out);

/* -EINVAL once the thread or process whose time it counts is gone. */
MUST_CHECK int clock_read(struct clock clock, int64_t *ns);
