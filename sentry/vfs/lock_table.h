/* The locks and leases on one inode, for lock.c and lease.c. */
#pragma once

#include "sentry/kernel/wait.h"
#include "sentry/vfs/inode.h"

enum lock_kind {
	LOCK_OF_TABLE, /* POSIX: owned by a descriptor table */
	LOCK_OF_FILE,  /* an open file description lock; like the next two, owned by a file */
	LOCK_WHOLE,    /* flock */
	LOCK_LEASE,
};

struct lock {
	enum lock_kind kind;
	int type; /* LX_F_RDLCK or LX_F_WRLCK; in a request also LX_F_UNLCK */
	const void *owner;
	struct pid *pid; /* of the process that took it; counted once the lock is held */
	int64_t first;
	int64_t last;
	LIST_ENTRY(lock) link;

	/* Of a lease. */
	int fd;
	int target_type; /* weaker than `type` while it is being broken */
	int64_t break_deadline_ns;
};

/* It exists while the inode has a lock. */
struct inode_locks {
	uint32_t device; /* these two are for /proc/locks */
	uint64_t inode_number;
	LIST_HEAD(, lock) held;
	struct wait_queue changes;
	LIST_ENTRY(inode_locks) link;
};

static inline struct lock *lock_first(const struct inode *inode)
{
	return inode->ties->locks ? LIST_FIRST(&inode->ties->locks->held) : NULL;
}

/* The owner's lock of a kind of which it can hold only one, or NULL. */
struct lock *lock_find_own(const struct inode *inode, enum lock_kind kind, const void *owner);
/* Adds a copy of `request`. */
MUST_CHECK int lock_add(struct inode *inode, const struct lock *request, struct lock **out);
void lock_remove(struct inode *inode, struct lock *lock);
/* Wakes those who wait on the inode's locks. */
void locks_changed(struct inode *inode);
