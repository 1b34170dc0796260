/* Waiting on futex words, and waking their waiters. Words, counts and operations are distrusted. */
#pragma once

#include "sentry/futex/queue.h"

struct futex_wait {
	struct futex_word word;
	uint32_t expected;
};

/* Blocks. Queues the waiter if the word is as expected, and returns 0 once it is woken or moved to a lock. */
MUST_CHECK int futex_wait_as(struct futex_waiter *waiter, struct futex_wait wait, int64_t deadline_ns);
/* Blocks. Returns as task_block does, or -EAGAIN if the word is not as expected. */
MUST_CHECK int futex_wait(struct task *task, struct futex_wait wait, uint32_t bitset, int64_t deadline_ns);
/* Blocks. Returns the index of a word that was woken. `count` is at most LX_FUTEX_WAITV_MAX. */
MUST_CHECK int futex_wait_any(struct task *task, const struct futex_wait *waits, size_t count,
                              int64_t deadline_ns);

/* Each returns how many waiters it woke or moved. As on Linux, a `limit` below 1 means 1. */
MUST_CHECK int futex_wake(struct task *task, struct futex_word word, uint32_t bitset, int32_t limit);

struct futex_transfer {
	struct futex_word first;
	struct futex_word second;
	int32_t first_limit;  /* how many to wake on the first word */
	int32_t second_limit; /* how many to move to the second, or to wake on it */
};

/* `expected` is what the first word must hold, or NULL. */
MUST_CHECK int futex_requeue(struct task *task, const struct futex_transfer *transfer,
                             const uint32_t *expected);
/* Blocks. FUTEX_WAKE_OP. */
MUST_CHECK int futex_modify_and_wake(struct task *task, const struct futex_transfer *transfer,
                                     uint32_t encoded);
