#include "sentry/vfs/lock.h"

#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/vfs/lock_table.h"

/* The longest chain of waiters that is searched for a deadlock, as on Linux. */
#define MAX_DEADLOCK_DEPTH 10

/* A POSIX lock that a task waits for. It lives on that task's stack. */
struct lock_request {
	const struct inode *inode;
	const struct lock *wanted;
	LIST_ENTRY(lock_request) link;
};

static bool would_deadlock(const struct lock *wanted, const struct lock *blocker)
{
	for (int depth = 0; blocker && depth <= MAX_DEADLOCK_DEPTH; depth++) {
		if (blocker->owner == wanted->owner)
			return true;
		const struct lock_request *request = LIST_FIRST(&kernel.vfs.blocked_locks);
		while (request && request->wanted->owner != blocker->owner)
			request = LIST_NEXT(request, link);
		blocker = request ? lock_find_conflict(request->inode, request->wanted) : NULL;
	}
	return false;
}

static int lock_wait_until_free(struct task *task, struct inode *inode, const struct lock *wanted, bool wait)
{
	for (const struct lock *blocker; (blocker = lock_find_conflict(inode, wanted));) {
		if (!wait)
			return -EAGAIN;
		if (wanted->kind != LOCK_OF_TABLE) {
			TRY(wait_on(task, &inode->ties->locks->changes, WAIT_ANY_EVENT, DEADLINE_NEVER));
			continue;
		}
		if (would_deadlock(wanted, blocker))
			return -EDEADLK;
		struct lock_request request = {.inode = inode, .wanted = wanted};
		LIST_INSERT_HEAD(&kernel.vfs.blocked_locks, &request, link);
		const int result =
		        wait_on(task, &inode->ties->locks->changes, WAIT_ANY_EVENT, DEADLINE_NEVER);
		LIST_REMOVE(&request, link);
		TRY(result);
	}
	return 0;
}

static void whole_file_unlock(struct file *file)
{
	struct lock *own = lock_find_own(file->inode, LOCK_WHOLE, file, 0);
	if (!own)
		return;
	lock_remove(file->inode, own);
	locks_changed(file->inode);
}

int lock_whole_file(struct task *task, struct file *file, uint32_t operation)
{
	const uint32_t action = operation & ~LX_LOCK_NB;
	if (action != LX_LOCK_SH && action != LX_LOCK_EX && action != LX_LOCK_UN)
		return -EINVAL;
	if (action != LX_LOCK_UN && !file->readable && !file->writable)
		return -EBADF;

	const struct lock wanted = {.kind = LOCK_WHOLE,
	                            .type = action == LX_LOCK_EX ? LX_F_WRLCK : LX_F_RDLCK,
	                            .owner = file,
	                            .pid = task->process->pid,
	                            .range.last = INT64_MAX};
	struct lock *own = lock_find_own(file->inode, LOCK_WHOLE, file, 0);
	if (own && action != LX_LOCK_UN && own->type == wanted.type)
		return 0;
	whole_file_unlock(file);
	if (action == LX_LOCK_UN)
		return 0;

	TRY(lock_wait_until_free(task, file->inode, &wanted, !(operation & LX_LOCK_NB)));
	/* Another task may have locked it through the same file meanwhile. */
	whole_file_unlock(file);
	return lock_add(file->inode, &wanted, &own);
}

static int64_t range_origin(struct file *file, int whence)
{
	if (whence == LX_SEEK_SET)
		return 0;
	if (whence == LX_SEEK_CUR)
		return file->offset;
	if (whence != LX_SEEK_END)
		return -EINVAL;
	TRY(inode_refresh(file->inode));
	return file->inode->attributes.size;
}

static int lock_of_range(struct task *task, struct file *file, const struct lx_flock *range, bool by_file,
                         struct lock *out)
{
	int64_t first, last = INT64_MAX;
	const int64_t origin = TRY(range_origin(file, range->whence));
	if (add_overflows(origin, range->start, &first))
		return -EOVERFLOW;
	if (first < 0)
		return -EINVAL;
	if (range->length > 0 && add_overflows(first, range->length - 1, &last))
		return -EOVERFLOW;
	if (range->length < 0) {
		last = first - 1;
		first += range->length;
	}
	if (first < 0 || range->type < LX_F_RDLCK || range->type > LX_F_UNLCK || (by_file && range->pid))
		return -EINVAL;

	*out = (struct lock){.kind = by_file ? LOCK_OF_FILE : LOCK_OF_TABLE,
	                     .type = range->type,
	                     .owner = by_file ? (const void *)file : task->fds,
	                     .pid = task->process->pid,
	                     .range = {.first = first, .last = last}};
	return 0;
}

/* The first of the owner's locks that overlaps `wanted`, or NULL. */
static struct lock *own_overlap_find(const struct inode *inode, const struct lock *wanted)
{
	struct lock *held = lock_find_own(inode, wanted->kind, wanted->owner, wanted->range.first);
	return held && held->range.first <= wanted->range.last ? held : NULL;
}

/* Widens `wanted` to take in the owner's locks of its type that it overlaps or touches at either end. */
static void range_join_neighbours(const struct inode *inode, struct lock *wanted)
{
	struct file_range *range = &wanted->range;
	const struct lock *below = lock_find_own(inode, wanted->kind, wanted->owner, range->first - 1);
	if (below && below->type == wanted->type)
		range->first = MIN(range->first, below->range.first);
	const struct lock *above =
	        lock_find_own(inode, wanted->kind, wanted->owner, add_saturating(range->last, 1));
	if (above && above->type == wanted->type && above->range.first - 1 <= range->last)
		range->last = above->range.last;
}

/*
 * Takes the range out of the owner's locks. Only cutting one in two needs memory, and then nothing changes
 * without.
 */
static int range_clear(struct inode *inode, const struct lock *wanted)
{
	const struct file_range *range = &wanted->range;
	for (struct lock *held; (held = own_overlap_find(inode, wanted));) {
		if (held->range.first < range->first && held->range.last > range->last) {
			struct lock *tail = lock_new(held);
			if (!tail)
				return -ENOLCK;
			tail->range.first = range->last + 1;
			lock_narrow(inode, held, held->range.first, range->first - 1);
			lock_insert(inode, tail);
		} else if (held->range.first < range->first) {
			lock_narrow(inode, held, held->range.first, range->first - 1);
		} else if (held->range.last > range->last) {
			lock_narrow(inode, held, range->last + 1, held->range.last);
		} else {
			lock_remove(inode, held);
		}
	}
	return 0;
}

static int range_apply(struct inode *inode, struct lock *wanted)
{
	range_join_neighbours(inode, wanted);
	if (!own_overlap_find(inode, wanted)) {
		struct lock *added;
		return wanted->type != LX_F_UNLCK && lock_add(inode, wanted, &added) < 0 ? -ENOLCK : 0;
	}

	OWNED(lock) *replacement = wanted->type == LX_F_UNLCK ? NULL : lock_new(wanted);
	if (wanted->type != LX_F_UNLCK && !replacement)
		return -ENOLCK;
	TRY(range_clear(inode, wanted));
	if (replacement)
		lock_insert(inode, TAKE(replacement));
	locks_changed(inode);
	return 0;
}

int lock_set_range(struct task *task, int fd, struct file *file, const struct lx_flock *range, bool by_file,
                   bool wait)
{
	struct inode *inode = file->inode;
	struct lock wanted;
	TRY(lock_of_range(task, file, range, by_file, &wanted));
	if ((wanted.type == LX_F_RDLCK && !file->readable) || (wanted.type == LX_F_WRLCK && !file->writable))
		return -EBADF;
	if (wanted.type != LX_F_UNLCK)
		TRY(lock_wait_until_free(task, inode, &wanted, wait));
	/* If the descriptor was closed meanwhile, nothing would ever release the lock. */
	if (!by_file && fd_table_peek(task->fds, fd) != file)
		return -EBADF;
	return range_apply(inode, &wanted);
}

int lock_test_range(struct task *task, struct file *file, struct lx_flock *range, bool by_file)
{
	if (!by_file && range->type == LX_F_UNLCK)
		return -EINVAL;
	struct lock wanted;
	TRY(lock_of_range(task, file, range, by_file, &wanted));

	/* Asking about LX_F_UNLCK finds the owner's own locks. */
	const struct lock *found = wanted.type == LX_F_UNLCK ? own_overlap_find(file->inode, &wanted)
	                                                     : lock_find_conflict(file->inode, &wanted);
	range->type = found ? found->type : LX_F_UNLCK;
	if (found) {
		range->whence = LX_SEEK_SET;
		range->start = found->range.first;
		range->length =
		        found->range.last == INT64_MAX ? 0 : found->range.last - found->range.first + 1;
		range->pid = found->kind == LOCK_OF_FILE ? -1 : pid_number(task, found->pid);
	}
	return 0;
}
