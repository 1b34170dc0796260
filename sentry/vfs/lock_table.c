#include "sentry/vfs/lock_table.h"

#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/lock.h"

static int owner_compare(const struct lock *a, const struct lock *b)
{
	if (a->owner != b->owner)
		return COMPARE((uintptr_t)a->owner, (uintptr_t)b->owner);
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->range.last, b->range.last);
}

DEFINE_TREE(lock_owner_tree, lock, owner_link, owner_compare)

static struct range_tree *tree_of(const struct inode *inode, enum lock_kind kind, int type)
{
	return &inode->ties->locks->by_place[kind == LOCK_WHOLE][type == LX_F_WRLCK];
}

/* The same as lock_find_own, but goes on to the owner's later kinds. */
static struct lock *lock_find_from(const struct inode *inode, enum lock_kind kind, const void *owner,
                                   int64_t offset)
{
	if (!inode->ties->locks)
		return NULL;
	struct lock key = {.kind = kind, .owner = owner, .range.last = offset};
	struct lock *lock = RB_NFIND(lock_owner_tree, &inode->ties->locks->by_owner, &key);
	return lock && lock->owner == owner ? lock : NULL;
}

struct lock *lock_find_own(const struct inode *inode, enum lock_kind kind, const void *owner, int64_t offset)
{
	struct lock *lock = lock_find_from(inode, kind, owner, offset);
	return lock && lock->kind == kind ? lock : NULL;
}

static const struct lock *lock_find_foreign(const struct range_tree *tree, const struct lock *wanted)
{
	for (const struct file_range *range = range_first_overlap(tree, &wanted->range); range;
	     range = range_next_overlap(range, &wanted->range)) {
		const struct lock *held = CONTAINER_OF(range, struct lock, range);
		if (held->owner != wanted->owner)
			return held;
	}
	return NULL;
}

const struct lock *lock_find_conflict(const struct inode *inode, const struct lock *wanted)
{
	if (!inode->ties->locks)
		return NULL;
	const struct lock *writer = lock_find_foreign(tree_of(inode, wanted->kind, LX_F_WRLCK), wanted);
	if (wanted->type != LX_F_WRLCK)
		return writer;
	const struct lock *reader = lock_find_foreign(tree_of(inode, wanted->kind, LX_F_RDLCK), wanted);
	return !writer || (reader && reader->range.first < writer->range.first) ? reader : writer;
}

struct lock *lock_new(const struct lock *request)
{
	struct lock *lock = memory_new(struct lock);
	if (lock) {
		*lock = *request;
		pid_ref(lock->pid);
	}
	return lock;
}

void lock_free(struct lock *lock)
{
	pid_unref(lock->pid);
	memory_free(lock);
}

void lock_insert(struct inode *inode, struct lock *lock)
{
	CHECK(!RB_INSERT(lock_owner_tree, &inode->ties->locks->by_owner, lock));
	if (lock->kind == LOCK_LEASE)
		LIST_INSERT_HEAD(&inode->ties->locks->leases, lock, lease_link);
	else
		range_insert(tree_of(inode, lock->kind, lock->type), &lock->range);
}

int lock_add(struct inode *inode, const struct lock *request, struct lock **out)
{
	OWNED(lock) *lock = lock_new(request);
	if (!lock)
		return -ENOMEM;
	if (!inode->ties->locks) {
		inode->ties->locks = memory_new(struct inode_locks);
		if (!inode->ties->locks)
			return -ENOMEM;
		inode->ties->locks->device = inode->filesystem->device;
		inode->ties->locks->inode_number = inode->attributes.number;
		LIST_INSERT_HEAD(&kernel.vfs.locked_inodes, inode->ties->locks, link);
	}
	lock_insert(inode, lock);
	*out = TAKE(lock);
	return 0;
}

void lock_narrow(struct inode *inode, struct lock *lock, int64_t first, int64_t last)
{
	struct range_tree *tree = tree_of(inode, lock->kind, lock->type);
	range_remove(tree, &lock->range);
	lock->range = (struct file_range){.first = first, .last = last};
	range_insert(tree, &lock->range);
}

void lock_remove(struct inode *inode, struct lock *lock)
{
	RB_REMOVE(lock_owner_tree, &inode->ties->locks->by_owner, lock);
	if (lock->kind == LOCK_LEASE)
		LIST_REMOVE(lock, lease_link);
	else
		range_remove(tree_of(inode, lock->kind, lock->type), &lock->range);
	lock_free(lock);
}

void locks_changed(struct inode *inode)
{
	struct inode_locks *locks = inode->ties->locks;
	wait_queue_wake(&locks->changes, WAIT_ANY_EVENT);
	if (!RB_EMPTY(&locks->by_owner))
		return;
	wait_queue_close(&locks->changes);
	LIST_REMOVE(locks, link);
	memory_free(TAKE(inode->ties->locks));
}

void locks_release(struct inode *inode, const void *owner)
{
	struct lock *lock = lock_find_from(inode, LOCK_OF_TABLE, owner, 0);
	if (!lock)
		return;
	for (; lock; lock = lock_find_from(inode, LOCK_OF_TABLE, owner, 0))
		lock_remove(inode, lock);
	locks_changed(inode);
}

static void lock_print(const struct inode_locks *locks, const struct lock *lock, int32_t pid,
                       struct text *out)
{
	static const char *const kinds[] = {
	        [LOCK_OF_TABLE] = "POSIX  ADVISORY ",
	        [LOCK_OF_FILE] = "OFDLCK ADVISORY ",
	        [LOCK_WHOLE] = "FLOCK  ADVISORY ",
	        [LOCK_LEASE] = "LEASE  ACTIVE   ",
	};
	const bool is_breaking = lock->kind == LOCK_LEASE && lock->target_type != lock->type;
	text_printf(out, "%s %s %d %02x:%02x:%" PRIu64 " %" PRId64,
	            is_breaking ? "LEASE  BREAKING " : kinds[lock->kind],
	            lock->type == LX_F_WRLCK ? "WRITE" : "READ", pid, LX_DEVICE_MAJOR(locks->device),
	            LX_DEVICE_MINOR(locks->device), locks->inode_number, lock->range.first);
	if (lock->range.last == INT64_MAX)
		text_printf(out, " EOF\n");
	else
		text_printf(out, " %" PRId64 "\n", lock->range.last);
}

void locks_print(const struct task *reader, struct text *out)
{
	size_t number = 0;
	struct inode_locks *locks;
	LIST_FOREACH (locks, &kernel.vfs.locked_inodes, link) {
		struct lock *lock;
		RB_FOREACH (lock, lock_owner_tree, &locks->by_owner) {
			const int32_t pid = lock->kind == LOCK_OF_FILE ? -1 : pid_number(reader, lock->pid);
			if (!pid)
				continue;
			text_printf(out, "%zu: ", ++number);
			lock_print(locks, lock, pid, out);
		}
	}
}
