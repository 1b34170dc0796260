/* The watcher's side of notify.h: marks on inodes, and the events that reach them. Nothing here blocks. */
#pragma once

#include "abi/inotify.h"
#include "sentry/vfs/notify.h"

struct notification {
	uint32_t mask;    /* one LX_IN_* event, and maybe LX_IN_ISDIR */
	uint32_t cookie;  /* the same for both halves of a rename */
	const char *name; /* within the marked directory; NULL if the event is about the marked inode */
	bool unlinked;    /* it came through a name that is gone */
};

/* A watcher embeds this, and sets the two functions. */
struct notify_mark {
	/* May remove its own mark, but no other. */
	void (*deliver)(struct notify_mark *mark, const struct notification *notification);
	/* The inode or its filesystem is going: remove the mark. */
	void (*expire)(struct notify_mark *mark);
	struct inode *inode; /* counted */
	LIST_ENTRY(notify_mark) inode_link;
	LIST_ENTRY(notify_mark) filesystem_link;
};

MUST_CHECK int notify_mark_add(struct notify_mark *mark, struct inode *inode);
void notify_mark_remove(struct notify_mark *mark);

/* For a filesystem that others change too: tells the watchers of this one inode. */
void notify_outside(struct inode *inode, const struct notification *notification);
