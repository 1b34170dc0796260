/* The FS and GS bases of a task. */
#pragma once

#include "sentry/kernel/task.h"

/* arch_prctl's four operations on them. `caller` is `target` or its tracer, and gets what is read. */
MUST_CHECK int segment_base_operate(struct task *caller, struct task *target, int32_t operation,
                                    uint64_t argument);
bool segment_base_is_valid(uint64_t base);
