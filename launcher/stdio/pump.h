/*
 * A thread that copies from a pipe to a descriptor that the Sentry may not hold, or that could block it. A
 * slow reader fills the pipe, and a reader that has gone breaks it, just as they would the descriptor.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* All zeros is a pump that was never started, to which the last two functions do nothing. */
struct pump {
	bool started;
	pthread_t thread;
	pthread_mutex_t copying;
	int source; /* negative once the pump has stopped */
	int target;
	int finish; /* an eventfd */
};

/* Keeps a duplicate of `target`. Returns the pipe's write end, which is non-blocking. */
MUST_CHECK int pump_start(struct pump *pump, int target);
/* Waits until what has been written to the pipe so far has reached the target. */
void pump_flush(struct pump *pump);
/*
 * The same, and stops it. It does not wait for the write ends to close: a Sentry that lives on may keep one.
 */
void pump_finish(struct pump *pump);
