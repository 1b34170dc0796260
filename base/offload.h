/* Host calls that may take long, such as fsync, run on worker threads so that the kernel carries on. */
#pragma once

#include "base/error.h"

/*
 * Blocks the calling fiber, uninterruptibly, while `work` runs without the kernel lock. It may touch only
 * what `argument` owns, and not the heap. Costs two thread wake-ups. Returns what `work` returns.
 */
long offload(long (*work)(void *argument), void *argument);

/* Starts the workers. Called once, after events_init. */
MUST_CHECK int offload_init(void);
