/*
 * The name cache: a tree of names for each filesystem. A name that is in use stays, with its ancestors; of
 * the others, the least recently used go past DENTRY_MAX_UNUSED, or sooner under a small memory limit, and
 * with them their references to inodes.
 */
#pragma once

#include "sentry/vfs/inode.h"

#define DENTRY_MAX_UNUSED 65536
#define DENTRY_INLINE_NAME_BYTES 32

struct dentry {
	uint32_t references;   /* each child holds one */
	uint32_t mount_count;  /* mounts on it, in all namespaces */
	struct inode *inode;   /* NULL for a miss; never changes */
	struct dentry *parent; /* NULL for a filesystem's root and for a file that never had a name */
	char *name;
	uint64_t stamp;
	uint64_t hash;
	uint32_t name_capacity;
	bool cached;  /* false once the name is gone, and for those without a parent */
	bool removed; /* by unlink, rmdir or rename, as opposed to found stale */
	bool pinned;  /* leads to a mount made at start-up, so the workload may not move or remove it */
	bool unnamed; /* never had a name, and keeps its filesystem alive */
	LIST_ENTRY(dentry) bucket_link;
	LIST_ENTRY(dentry) sibling_link;
	TAILQ_ENTRY(dentry) unused_link;
	LIST_HEAD(, dentry) children;
	char inline_name[DENTRY_INLINE_NAME_BYTES];
};

struct dentry *dentry_ref(struct dentry *dentry);
void dentry_unref(struct dentry *dentry);
DEFINE_OWNED(dentry, dentry_unref)

/* Finds a name through the cache. The result's inode is NULL for a miss. `rest` is as in struct lookup. */
MUST_CHECK int dentry_lookup(struct dentry *parent, const char *name, const char *rest, struct dentry **out);

/* For a filesystem that changes names by itself: forgets what is cached for one. Does not block. */
void dentry_forget(struct inode *directory, const char *name);

/* Drops up to `count` unused names, for a filesystem that is short of handles. Returns how many. */
size_t dentry_cache_shrink(size_t count);

static inline bool dentry_is_deleted(const struct dentry *dentry)
{
	return dentry->parent && !dentry->cached;
}

/* True also if they are the same. */
bool dentry_is_below(const struct dentry *dentry, const struct dentry *ancestor);
