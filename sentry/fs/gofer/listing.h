/*
 * Host directories, read whole and with attributes. An open directory reads from one such snapshot, sorted by
 * name, until it is rewound. Recent ones are kept, and answer lookups.
 */
#pragma once

#include "sentry/fs/gofer/inode.h"
#include "sentry/vfs/file.h"

extern const struct file_operations gofer_directory_operations;

/* Forgets the directory's listing, if it has one. */
void listing_drop(struct gofer_inode *directory);

/* `out` is NULL if the name was absent at `stamp`. Fails with -EAGAIN unless a listing still holds. */
MUST_CHECK int listing_find(const struct gofer_inode *directory, const char *name,
                            const struct gofer_attributes **out, int64_t *stamp);
