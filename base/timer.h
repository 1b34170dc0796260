/* One-shot timers on the host's monotonic clock. Callers hold the kernel lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"
#include "base/error.h"

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_SECOND 1000000000LL

/* A deadline that never comes. */
#define DEADLINE_NEVER INT64_MAX
/* After this long, a round of timers or of fibers leaves the rest to the next. */
#define ROUND_MAX_NS (4 * NS_PER_MS)

/* Zero it and set `expired`. That runs under the lock, must not block, and may arm or free the timer. */
struct timer {
	void (*expired)(struct timer *timer);
	int64_t deadline_ns;
	bool is_urgent; /* it expires ahead of others that are overdue; not to be changed while armed */
	bool armed;
	RB_ENTRY(timer) link;
};

/* The host's CLOCK_MONOTONIC, on which every deadline is counted. */
int64_t monotonic_now_ns(void);

/* Replaces any earlier deadline. Never calls `expired` itself, even for a deadline in the past. */
void timer_arm(struct timer *timer, int64_t deadline_ns);
/* Does nothing to a timer that is not armed. */
void timer_cancel(struct timer *timer);

/* Called once, after events_init. */
MUST_CHECK int timers_init(void);
