/* Any clock that the workload can name, and a timer on one: what every kind of timer is made of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/timer.h"

struct pid;

struct clock {
	int32_t id;      /* LX_CLOCK_*, unless `pid` is set */
	struct pid *pid; /* whose processor time it counts */
	bool per_thread;
	bool user_time_only;
};

/*
 * `expired` is called, like a timer's callback, when the expiry passes, and not again before
 * interval_timer_collect. So a short interval costs nothing while no one looks at the timer.
 */
struct interval_timer {
	struct clock clock; /* its pid is counted */
	void (*expired)(struct interval_timer *timer);
	bool running;
	bool relative;       /* so counted on the monotonic clock, if its own can be set */
	int64_t expiry_ns;   /* the first that has not been collected */
	int64_t interval_ns; /* 0 to expire once */
	struct timer wakeup;
	int64_t last_reading_ns; /* of a processor clock */
	int64_t idle_delay_ns;   /* grows while that clock stands still */
};

struct timer_setting {
	int64_t value_ns; /* 0 for a timer that is stopped */
	int64_t interval_ns;
};

/* `expired` may be NULL. */
void interval_timer_init(struct interval_timer *timer, struct clock clock,
                         void (*expired)(struct interval_timer *timer));
/* Accepts a timer that is all zeros. */
void interval_timer_cleanup(struct interval_timer *timer);

void interval_timer_set(struct interval_timer *timer, struct timer_setting setting, bool absolute);
/* The value is the time until the next expiry that has yet to come. */
struct timer_setting interval_timer_get(const struct interval_timer *timer);
/* Whether interval_timer_collect would return anything. */
bool interval_timer_is_due(const struct interval_timer *timer);
/* Returns how many expiries have passed since the last call, and waits for the next. */
uint64_t interval_timer_collect(struct interval_timer *timer);
