/*
 * Advisory locks (flock, POSIX and open file description locks) and leases. They hold inside the sandbox
 * only.
 */
#pragma once

#include "sentry/vfs/fd_table.h"

/* flock(2) */
MUST_CHECK int lock_whole_file(struct task *task, struct file *file, uint32_t operation);

/* F_SETLK and its kin, through descriptor `fd`. `by_file` selects an open file description lock. */
MUST_CHECK int lock_set_range(struct task *task, int fd, struct file *file, const struct lx_flock *range,
                              bool by_file, bool wait);
/* F_GETLK: replaces `range` with the first lock in its way. */
MUST_CHECK int lock_test_range(struct task *task, struct file *file, struct lx_flock *range, bool by_file);

/* Drops what an owner (a struct file or a struct fd_table) holds on the inode. */
void locks_release(struct inode *inode, const void *owner);

/* The text of /proc/locks, for `reader`. */
void locks_print(const struct task *reader, struct text *out);
