/*
 * Fibers under one kernel lock.
 *
 * A fiber is sequential code with a stack of its own. It runs with the kernel lock held, on whichever host
 * thread woke it, until it parks. So nothing else changes between two blocking points, and anything may
 * change across one. Hold no thread-local address, errno included, across a blocking point.
 *
 * Callbacks (timers, host descriptors, wait queues) also run under the lock, but outside any fiber or on a
 * borrowed one: they must not block.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"
#include "base/error.h"

struct fiber;

/* Makes a fiber that first runs once it is woken, and is freed when `body` returns. */
MUST_CHECK int fiber_new(void (*body)(void *argument), void *argument, struct fiber **out);
/* Frees a fiber that was never woken. */
void fiber_discard(struct fiber *fiber);

/* NULL outside a fiber. */
struct fiber *fiber_current(void);

/* One word that belongs to the running fiber. It is NULL at first, and outside a fiber. */
void fiber_set_local(void *value);
void *fiber_local(void);

/* Blocks until fiber_wake. Wake-ups may be spurious: park in a loop over the awaited condition. */
void fiber_park(void);
/* How often the running fiber has parked. */
uint64_t fiber_park_count(void);
/* Queues a parked fiber to run. Does nothing to one that is running or queued. Does not block. */
void fiber_wake(struct fiber *fiber);
/* Blocks briefly, so that others get a turn. For loops whose length the workload chooses. */
void fiber_yield(void);

/* Keeps other fibers out across blocking points. All zeros is unlocked. Fair, and not recursive. */
struct fiber_mutex {
	struct fiber *owner;
	TAILQ_HEAD(, fiber) waiters;
};

void fiber_mutex_lock(struct fiber_mutex *mutex);
void fiber_mutex_unlock(struct fiber_mutex *mutex);
void fiber_mutex_cleanup(struct fiber_mutex **held);

/* Holds the mutex until the end of the scope. */
#define FIBER_MUTEX_HOLD(mutex)                                                                              \
	__attribute__((cleanup(fiber_mutex_cleanup))) struct fiber_mutex *held_mutex = (mutex);              \
	fiber_mutex_lock(held_mutex)

/*
 * For the loops of host threads: take the lock, wake fibers, then run them and drop it. Fibers that a long
 * round leaves queued run at the next one, which a timer brings about.
 */
void kernel_enter(void);
void kernel_leave(void);
/* Runs them ahead of kernel_leave. */
void fibers_run(void);
/* For whoever puts work off: the next kernel_leave lets a thread that waits for the lock have it first. */
void kernel_give_way(void);

/* Work for the current host thread to do once it has run fibers and dropped the lock. */
void kernel_on_leave(void (*work)(void));
