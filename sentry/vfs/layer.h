/*
 * For a filesystem that is made of others: using their inodes, with no permission check, and copying one up.
 * The inodes are the host's files, and so may change meanwhile. Nothing here blocks unless they do.
 */
#pragma once

#include "sentry/vfs/file.h"

MUST_CHECK int layer_open(struct inode *inode, uint32_t flags, struct file **out);

/*
 * Gives `store` the first `size` bytes of a regular file, but for long runs of zeros, which so become holes.
 * It returns how many it took. Returns the copy's size, which is less if the file has shrunk.
 */
MUST_CHECK int64_t layer_copy_bytes(struct inode *lower, int64_t size,
                                    long (*store)(void *copy, struct io *io, int64_t offset), void *copy);
/* Gives `store` each extended attribute that can be read, until it fails. */
MUST_CHECK int layer_copy_xattrs(struct inode *lower,
                                 int (*store)(void *copy, const char *name, const struct bytes *value),
                                 void *copy);
