/* How the VFS itself changes the name cache. Nothing here blocks. */
#pragma once

#include "sentry/vfs/dentry.h"

/* The root of a filesystem's tree, made on first use. Borrowed; NULL without memory. */
struct dentry *dentry_of_root(struct filesystem *filesystem);
/* For a file that never had a name. `label` is what /proc shows. */
MUST_CHECK int dentry_new_unnamed(struct inode *inode, const char *label, struct dentry **out);
/* A name below `parent` that no lookup finds, as O_TMPFILE makes. */
MUST_CHECK int dentry_new_hidden(struct dentry *parent, const char *name, struct inode *inode,
                                 struct dentry **out);

/* Records that `name` leads to `inode`, or to nothing, in place of whatever was cached. */
MUST_CHECK int dentry_set(struct dentry *parent, const char *name, struct inode *inode, struct dentry **out);
/* As dentry_set, for a miss with this stamp. Does nothing if memory is short. */
void dentry_cache_miss(struct dentry *parent, const char *name, uint64_t stamp);
/* Records that the name is deleted. The caller holds a reference, as for the next two. */
void dentry_remove(struct dentry *dentry);
/* Makes room for a new name, so that a move to it needs no memory. */
MUST_CHECK int dentry_reserve_name(struct dentry *dentry, const char *name);
/* Gives it a new place, in place of whatever was cached there. Forgets it if that cannot be done. */
void dentry_move(struct dentry *dentry, struct dentry *parent, const char *name);
/* Frees every name below `top` that is not in use. */
void dentry_prune(struct dentry *top);

/*
 * Runs `work` with every inode that is dropped during it, or was waiting before, released by the time it
 * returns, even inside an inode's `release`.
 */
void inode_release_promptly(void (*work)(struct filesystem *filesystem), struct filesystem *filesystem);
