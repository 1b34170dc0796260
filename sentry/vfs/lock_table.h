/* The locks and leases on one inode, for lock.c and lease.c. The workload chooses how many there are. */
#pragma once

#include "sentry/kernel/wait.h"
#include "sentry/vfs/inode.h"
#include "sentry/vfs/range_tree.h"

enum lock_kind {
	LOCK_OF_TABLE, /* POSIX: owned by a descriptor table */
	LOCK_OF_FILE,  /* an open file description lock; like the next two, owned by a file */
	LOCK_WHOLE,    /* flock */
	LOCK_LEASE,
};

/* An owner's locks of one kind never overlap. */
struct lock {
	enum lock_kind kind;
	int type; /* LX_F_RDLCK or LX_F_WRLCK; in a request also LX_F_UNLCK. Only a lease's changes */
	const void *owner;
	struct pid *pid; /* of the process that took it; counted, but for a request */
	struct file_range range;
	RB_ENTRY(lock) owner_link;

	/* Of a lease. */
	int fd;
	int target_type; /* weaker than `type` while it is being broken */
	int64_t break_deadline_ns;
	LIST_ENTRY(lock) lease_link;
};

/* Between operations it exists only while the inode has a lock. */
struct inode_locks {
	uint32_t device; /* these two are for /proc/locks */
	uint64_t inode_number;
	RB_HEAD(lock_owner_tree, lock) by_owner;
	/* By whether they are flock's, which never meet the others, and by whether they are for writing. */
	struct range_tree by_place[2][2];
	LIST_HEAD(, lock) leases;
	struct wait_queue changes;
	LIST_ENTRY(inode_locks) link;
};

static inline struct lock *lease_first(const struct inode *inode)
{
	return inode->ties->locks ? LIST_FIRST(&inode->ties->locks->leases) : NULL;
}

/* The first of the owner's locks of a kind that ends at or after `offset`, or NULL. */
struct lock *lock_find_own(const struct inode *inode, enum lock_kind kind, const void *owner, int64_t offset);
/* The lowest lock of another owner that is in the way of `wanted`, which is no lease; or NULL. */
const struct lock *lock_find_conflict(const struct inode *inode, const struct lock *wanted);

/* A copy of `request` that is on no inode yet. NULL without memory. */
MUST_CHECK struct lock *lock_new(const struct lock *request);
void lock_free(struct lock *lock);
DEFINE_OWNED(lock, lock_free)

/* Adds a copy of `request`. `out` is borrowed. */
MUST_CHECK int lock_add(struct inode *inode, const struct lock *request, struct lock **out);
/* Takes over a new lock. The inode has had another since the last locks_changed. */
void lock_insert(struct inode *inode, struct lock *lock);
/* To a part of what it covers. */
void lock_narrow(struct inode *inode, struct lock *lock, int64_t first, int64_t last);
void lock_remove(struct inode *inode, struct lock *lock);
/* Ends an operation that narrowed or removed locks: wakes those who wait, and frees an empty table. */
void locks_changed(struct inode *inode);
