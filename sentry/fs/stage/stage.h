/*
 * A writable view of a filesystem that is never written. Its changes go to a second one, in the format of
 * gofer/rpc/layer.h, and so outlast the sandbox. What is unchanged follows the lower filesystem.
 */
#pragma once

#include "sentry/vfs/filesystem.h"

/* Takes its own references. Both roots are directories, and no inode operation of either may block. */
MUST_CHECK int stage_filesystem_new(struct filesystem *lower, struct filesystem *upper,
                                    struct filesystem **out);
