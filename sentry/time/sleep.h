/* Sleeping on a clock. */
#pragma once

#include "abi/types.h"
#include "base/error.h"
#include "sentry/time/interval_timer.h"

struct task;

/* Both block, and return what the syscall is to. */
MUST_CHECK long sleep_until(struct task *task, struct clock clock, int64_t time_ns);
/* If it is interrupted, the time that is left goes to `remaining_addr` unless that is null. */
MUST_CHECK long sleep_for(struct task *task, struct clock clock, int64_t duration_ns,
                          guest_addr remaining_addr);
