/*
 * FUSE: filesystems that a process of the workload serves through /dev/fuse. No host device is involved. The
 * server is distrusted like any other process: it may answer anything, or never.
 */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/filesystem.h"

#define FUSE_DEVICE LX_DEVICE(10, 229)

/* Opens /dev/fuse, as device_open does. */
MUST_CHECK int fuse_device_open(struct task *task, struct file *file, uint32_t flags);

/* Also serves the types "fuse.SUBTYPE". */
extern const struct filesystem_type fuse_filesystem_type;
