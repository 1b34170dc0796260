#include "sentry/vfs/lock_table.h"

#include <inttypes.h>

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/lock.h"

struct lock *lock_find_own(const struct inode *inode, enum lock_kind kind, const void *owner)
{
	struct lock *lock = lock_first(inode);
	while (lock && (lock->kind != kind || lock->owner != owner))
		lock = LIST_NEXT(lock, link);
	return lock;
}

int lock_add(struct inode *inode, const struct lock *request, struct lock **out)
{
	SCOPED struct lock *lock = memory_new(struct lock);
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
	*lock = *request;
	pid_ref(lock->pid);
	LIST_INSERT_HEAD(&inode->ties->locks->held, lock, link);
	*out = TAKE(lock);
	return 0;
}

void locks_changed(struct inode *inode)
{
	if (inode->ties->locks)
		wait_queue_wake(&inode->ties->locks->changes, WAIT_ANY_EVENT);
}

void lock_remove(struct inode *inode, struct lock *lock)
{
	LIST_REMOVE(lock, link);
	pid_unref(lock->pid);
	memory_free(lock);
	locks_changed(inode);
	if (LIST_EMPTY(&inode->ties->locks->held)) {
		wait_queue_close(&inode->ties->locks->changes);
		LIST_REMOVE(inode->ties->locks, link);
		memory_free(TAKE(inode->ties->locks));
	}
}

void locks_release(struct inode *inode, const void *owner)
{
	for (struct lock *lock = lock_first(inode), *next; lock; lock = next) {
		next = LIST_NEXT(lock, link);
		if (lock->owner == owner)
			lock_remove(inode, lock);
	}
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
	            LX_DEVICE_MINOR(locks->device), locks->inode_number, lock->first);
	if (lock->last == INT64_MAX)
		text_printf(out, " EOF\n");
	else
		text_printf(out, " %" PRId64 "\n", lock->last);
}

void locks_print(const struct task *reader, struct text *out)
{
	size_t number = 0;
	const struct inode_locks *locks;
	LIST_FOREACH (locks, &kernel.vfs.locked_inodes, link) {
		const struct lock *lock;
		LIST_FOREACH (lock, &locks->held, link) {
			const int32_t pid = lock->kind == LOCK_OF_FILE ? -1 : pid_number(reader, lock->pid);
			if (!pid)
				continue;
			text_printf(out, "%zu: ", ++number);
			lock_print(locks, lock, pid, out);
		}
	}
}
