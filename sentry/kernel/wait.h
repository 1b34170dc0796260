/* Blocking a task, and waking it. Wake-ups may be spurious: always block in a loop over the condition. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/errno.h"
#include "abi/types.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/owned.h"
#include "base/timer.h"

struct task;

/* For queues whose events are not poll's, and for waiters that want every wake-up. */
#define WAIT_ANY_EVENT UINT32_MAX

/* All zeros is empty. It must not move while it has waiters. */
struct wait_queue {
	TAILQ_HEAD(, waiter) waiters;
};

/* `OWNED(waiter) waiter = {.events = ..., .task = task};` leaves its queue at the end of the scope. */
struct waiter {
	uint32_t events;
	/* If NULL, `task` is woken. It must not block, and may remove its own waiter but no other. */
	void (*callback)(struct waiter *waiter, uint32_t events);
	struct task *task;
	struct wait_queue *queue; /* NULL while in none */
	TAILQ_ENTRY(waiter) link;
};

void wait_queue_add(struct wait_queue *queue, struct waiter *waiter);
/* Does nothing to a waiter that is in no queue. */
void wait_queue_remove(struct waiter *waiter);
void waiter_cleanup(struct waiter *waiter);
bool wait_queue_is_empty(const struct wait_queue *queue);

/* Wakes, oldest first, the waiters that want any of `events`. They stay in the queue. */
void wait_queue_wake(struct wait_queue *queue, uint32_t events);
/* Wakes and removes every waiter. For a queue that is about to be freed. */
void wait_queue_close(struct wait_queue *queue);

/* Ends a task_block that is under way. Does nothing otherwise. */
void task_wake(struct task *task);

/*
 * Blocks the calling task until it is woken (0), the monotonic deadline has passed (-ETIMEDOUT), or it has a
 * signal or a stop to attend to (-ERESTARTSYS). If one of the last two holds already, it does not block.
 */
MUST_CHECK int task_block(struct task *task, int64_t deadline_ns);
/* The same, but the only signal that ends it is the task's death, with -EINTR. */
MUST_CHECK int task_block_killable(struct task *task, int64_t deadline_ns);

/* One task_block in a queue. The queue must outlive the call, or be closed. */
MUST_CHECK int wait_on(struct task *task, struct wait_queue *queue, uint32_t events, int64_t deadline_ns);
MUST_CHECK int wait_on_killable(struct task *task, struct wait_queue *queue, uint32_t events,
                                int64_t deadline_ns);

/* Whether task_block would return -ERESTARTSYS. For long loops that do not block. */
bool task_is_interrupted(const struct task *task);
/* Whether task_block_killable would return -EINTR. */
bool task_is_killed(const struct task *task);

/* How an interrupted call with a relative timeout goes on if no handler runs. `resume` owns the meanings. */
struct restart_block {
	long (*resume)(struct task *task, const struct restart_block *block);
	int64_t deadline_ns;
	guest_addr address;
	uint64_t values[4];
};

/* Stores a copy of the block and returns -ERESTART_RESTARTBLOCK, for the handler to return. */
MUST_CHECK long task_restart_with(struct task *task, const struct restart_block *block);
