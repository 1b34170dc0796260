/* A stopped task's registers as a debugger sees them. What the debugger writes is distrusted. */
#pragma once

#include "base/bytes.h"
#include "sentry/kernel/task.h"

#define REGISTER_SET_MAX_BYTES PLATFORM_FPU_MAX_BYTES

/* The size of the LX_NT_* set, or -EINVAL if there is no such set. */
MUST_CHECK long register_set_size(uint64_t kind);
/* `out` has REGISTER_SET_MAX_BYTES. Returns the set's size. */
MUST_CHECK long register_set_get(struct task *task, uint64_t kind, void *out);
/* `values` is no longer than the set. Only the general registers can be set in part. */
MUST_CHECK int register_set_put(struct task *task, uint64_t kind, struct bytes values);

/* A word of Linux's `struct user`. */
MUST_CHECK int user_area_get(const struct task *task, uint64_t offset, uint64_t *out);
MUST_CHECK int user_area_put(struct task *task, uint64_t offset, uint64_t value);
