/* Waiting for any of several descriptors: what poll and select share. Descriptor numbers are distrusted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi/poll.h"
#include "base/error.h"

struct task;

/*
 * Sets each `returned_events` to those of its `events` that hold, or to LX_POLLNVAL, and returns how many
 * entries have any. Skips a negative descriptor. With none it waits: 0 at the deadline, or -ERESTARTNOHAND.
 */
MUST_CHECK long poll_wait(struct task *task, struct lx_pollfd *entries, size_t count, int64_t deadline_ns);
