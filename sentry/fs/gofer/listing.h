/*
 * Host directories, read whole and with attributes. Recent listings are kept, follow the workload's own
 * changes, and answer lookups. An open directory reads from a snapshot of one, sorted by name, until it is
 * rewound.
 */
#pragma once

#include "sentry/fs/gofer/inode.h"
#include "sentry/vfs/file.h"

extern const struct file_operations gofer_directory_operations;

/* Forgets the directory's listing, if it has one. */
void listing_drop(struct gofer_inode *directory);

/* The Gofer has just found the directory empty. */
void listing_start_empty(struct gofer_inode *directory);
/* Notes that a listing would have saved a walk, and fetches one if that would pay. */
void listing_consider(struct gofer_inode *directory);

/* The workload has made the name lead to `node`, or to nothing if that is NULL. */
void listing_amend(struct gofer_inode *directory, const char *name, const struct gofer_inode *node);
/* The attributes of the file under this name have changed. */
void listing_outdate(struct gofer_inode *directory, const char *name);

/*
 * `out` is NULL if the name was absent at `stamp`, and has no links if its attributes are outdated. Fails
 * with -EAGAIN unless a listing still holds.
 */
MUST_CHECK int listing_find(const struct gofer_inode *directory, const char *name,
                            const struct gofer_attributes **out, int64_t *stamp);
