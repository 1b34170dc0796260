/* Futexes, as far as the rest of the kernel needs them. The words and the robust lists are distrusted. */
#pragma once

#include "abi/types.h"

struct task;

/* Wakes one waiter, as CLONE_CHILD_CLEARTID does once the word is cleared. Does not block. */
void futex_wake_one(struct task *task, guest_addr address);

/*
 * Blocks. Hands on the robust and priority-inheritance futexes that the task holds. Call it at exit and at
 * exec, while the task still has its old id, memory and platform thread.
 */
void futex_release_all(struct task *task);
