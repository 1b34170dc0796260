/*
 * How the VFS opens special files, once it has checked permissions. Each sets file->operations, and `data`
 * and `wait_queue` if it needs them. `flags` are all of open's, LX_O_NOCTTY included. They may block. On
 * failure the file's `release` is not called.
 */
#pragma once

#include "sentry/vfs/file.h"

/* By file->inode->attributes.special_device; -ENXIO for an unknown one. Defined in sentry/fs/dev/. */
MUST_CHECK int device_open(struct task *task, struct file *file, uint32_t flags);

/* Through file->inode->ties->pipe. Also reopens a pipe by /proc/PID/fd. Defined in sentry/fs/pipe/. */
MUST_CHECK int fifo_open(struct task *task, struct file *file, uint32_t flags);
