/*
 * Priority-inheritance futexes: locks whose word holds the owner's id, and which an unlock hands straight to
 * the first waiter. The word is distrusted, and is the only record of who owns the lock. No priority is lent,
 * since none reaches the host's scheduler. All of these block.
 */
#pragma once

#include "sentry/futex/wait.h"

MUST_CHECK int futex_lock(struct task *task, struct futex_word word, int64_t deadline_ns);
/* -EAGAIN if another task has it. */
MUST_CHECK int futex_try_lock(struct task *task, struct futex_word word);
MUST_CHECK int futex_unlock(struct task *task, struct futex_word word);

/* Waits to be moved to `lock` by futex_requeue_to_lock, and then for the lock. */
MUST_CHECK int futex_wait_then_lock(struct task *task, struct futex_wait wait, struct futex_word lock,
                                    int64_t deadline_ns);
MUST_CHECK int futex_requeue_to_lock(struct task *task, const struct futex_transfer *transfer,
                                     uint32_t expected);
