/*
 * Keeping an address space's threads out of workload code: what every platform's platform_space_hold shares.
 */
#pragma once

#include "base/fiber.h"
#include "base/timer.h"

struct hold {
	unsigned running; /* threads that are in workload code */
	bool is_held;
	struct fiber_mutex mutex; /* also passes through the threads that waited for a release */
	struct timer timeout;
};

/* Blocks. From now on no run begins. The caller then interrupts those under way. */
void hold_take(struct hold *hold);
/* Blocks until they have ended. False if one has not within a bound. */
bool hold_await_stop(struct hold *hold);
void hold_release(struct hold *hold);

/*
 * False if the space was held. The caller has then waited for the release, and may have something new to
 * deliver, so it reports an interrupt in place of the run.
 */
bool hold_begin_run(struct hold *hold);
void hold_end_run(struct hold *hold);
