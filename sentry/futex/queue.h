/*
 * The tasks that wait on futex words, in one tree: by word, then by real-time priority, then by arrival.
 * Reading a word and joining its queue never block, so no wake-up can come between the two.
 */
#pragma once

#include "abi/futex.h"
#include "base/containers.h"
#include "sentry/mm/mm.h"

/* A word as the workload names it. */
struct futex_word {
	guest_addr address;
	bool shared;
};

enum futex_wish {
	WISH_WAKE,
	WISH_REQUEUE_TO_LOCK, /* to be moved to the queue of `lock_key` */
	WISH_LOCK,
};

/* `OWNED(futex_waiter) waiter = {.task = task};` leaves its queue at the end of the scope. */
struct futex_waiter {
	struct task *task;
	enum futex_wish wish;
	uint32_t bitset;
	struct futex_key key;
	struct futex_key lock_key;
	bool is_queued;
	bool is_being_granted; /* the lock's owner is writing this task's id into the word */
	bool owns_lock;
	uint32_t priority;
	uint64_t arrival;
	RB_ENTRY(futex_waiter) link;
};

/* -EINVAL if the word is not aligned. */
MUST_CHECK int futex_word_key(struct task *task, struct futex_word word, struct futex_key *out);
MUST_CHECK int futex_word_read(struct task *task, struct futex_word word, uint32_t *out);
/* -EAGAIN if it holds anything else. */
MUST_CHECK int futex_word_expect(struct task *task, struct futex_word word, uint32_t expected);
/* Blocks. Returns 1 if the word held `expected` and now holds `desired`, and 0 if it held something else. */
MUST_CHECK int futex_word_replace(struct task *task, struct futex_word word, uint32_t expected,
                                  uint32_t desired);

bool futex_keys_equal(const struct futex_key *a, const struct futex_key *b);

/* Puts the waiter last among its equals, taking it out of any queue that it is in. */
void futex_enqueue(struct futex_waiter *waiter, const struct futex_key *key);
void futex_dequeue(struct futex_waiter *waiter);
/* If it waited for a lock, the next in line is woken to look at that lock. */
void futex_waiter_cleanup(struct futex_waiter *waiter);

/* NULL at the end of the queue. */
struct futex_waiter *futex_first(const struct futex_key *key);
struct futex_waiter *futex_next(struct futex_waiter *waiter);
/* Makes the first waiter look again, without taking it out of the queue. */
void futex_nudge_first(const struct futex_key *key);
