/*
 * What the VFS tells watchers, after each operation that succeeded. A watcher links a mark into inode->marks.
 * Nothing here blocks, and each call is cheap where nothing is watched.
 */
#pragma once

#include "sentry/vfs/dentry.h"

/* The values are inotify's. */
enum notify_event {
	NOTIFY_ACCESS = 0x01,
	NOTIFY_MODIFY = 0x02,
	NOTIFY_ATTRIBUTES = 0x04,
	NOTIFY_CLOSE_WRITE = 0x08,
	NOTIFY_CLOSE_NO_WRITE = 0x10,
	NOTIFY_OPEN = 0x20,
};

/* Events on a file, for its own watchers and its parent's. The dentry may be deleted, or have no parent. */
void notify_dentry(struct dentry *dentry, uint32_t events);

/* `is_link`: a further name for an inode that had one. */
void notify_created(struct inode *directory, const char *name, struct inode *inode, bool is_link);
void notify_removed(struct inode *directory, const char *name, struct inode *inode);
/* Called once for an exchange too. */
void notify_renamed(const struct renaming *renaming);

/* The last use of a deleted name is over, and the inode has no link left. Only if it has marks. */
void notify_inode_gone(struct inode *inode);
/* The filesystem is about to be released: drop every mark on its inodes. */
void notify_unmounted(struct filesystem *filesystem);
