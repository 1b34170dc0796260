/* Leases: a signal, and time to tidy up, when someone else in the sandbox opens a file. */
#pragma once

#include "sentry/vfs/file.h"

/* Linux's fs.lease-break-time. */
#define LEASE_BREAK_SECONDS 45

/* F_SETLEASE and F_GETLEASE */
MUST_CHECK int lease_set(struct task *task, int fd, struct file *file, int type);
int lease_get(const struct file *file);

/* Waits until no lease is in the way of an open with these flags. -EAGAIN with LX_O_NONBLOCK. */
MUST_CHECK int lease_break(struct task *task, struct inode *inode, uint32_t flags);
