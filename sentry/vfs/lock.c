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

static bool locks_overlap(const struct lock *a, const struct lock *b)
{
	return a->first <= b->last && b->first <= a->last;
}

static bool is_on_range(const struct lock *lock)
{
	return lock->kind == LOCK_OF_TABLE || lock->kind == LOCK_OF_FILE;
}

static bool locks_conflict(const struct lock *held, const struct lock *wanted)
{
	return (is_on_range(held) ? is_on_range(wanted) : held->kind == wanted->kind) &&
	       held->owner != wanted->owner && locks_overlap(held, wanted) &&
	       (held->type == LX_F_WRLCK || wanted->type == LX_F_WRLCK);
}

/* Asking about LX_F_UNLCK finds the owner's own locks. */
static const struct lock *lock_find_in_way(const struct inode *inode, const struct lock *wanted)
{
	const struct lock *lowest = NULL;
	for (const struct lock *held = lock_first(inode); held; held = LIST_NEXT(held, link)) {
		const bool matches = wanted->type == LX_F_UNLCK
		                             ? is_on_range(held) && held->owner == wanted->owner &&
		                                       locks_overlap(held, wanted)
		                             : locks_conflict(held, wanted);
		if (matches && (!lowest || held->first <= lowest->first))
			lowest = held;
	}
	return lowest;
}

static bool would_deadlock(const struct lock *wanted, const struct lock *blocker)
{
	for (int depth = 0; blocker && depth <= MAX_DEADLOCK_DEPTH; depth++) {
		if (blocker->owner == wanted->owner)
			return true;
		const struct lock_request *request = LIST_FIRST(&kernel.vfs.blocked_locks);
		while (request && request->wanted->owner != blocker->owner)
			request = LIST_NEXT(request, link);
		blocker = request ? lock_find_in_way(request->inode, request->wanted) : NULL;
	}
	return false;
}

static int lock_wait_until_free(struct task *task, struct inode *inode, const struct lock *wanted, bool wait)
{
	for (const struct lock *blocker; (blocker = lock_find_in_way(inode, wanted));) {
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
	                            .last = INT64_MAX};
	struct lock *own = lock_find_own(file->inode, LOCK_WHOLE, file);
	if (own && action != LX_LOCK_UN && own->type == wanted.type)
		return 0;
	if (own)
		lock_remove(file->inode, own);
	if (action == LX_LOCK_UN)
		return 0;

	TRY(lock_wait_until_free(task, file->inode, &wanted, !(operation & LX_LOCK_NB)));
	/* Another task may have locked it through the same file meanwhile. */
	own = lock_find_own(file->inode, LOCK_WHOLE, file);
	if (own)
		lock_remove(file->inode, own);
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
	                     .first = first,
	                     .last = last};
	return 0;
}

static bool is_same_owner(const struct lock *a, const struct lock *b)
{
	return a->kind == b->kind && a->owner == b->owner;
}

/* Cuts in two the owner's lock, if it has one, that reaches past both ends of `wanted`. */
static int lock_split_around(struct inode *inode, const struct lock *wanted)
{
	for (struct lock *held = lock_first(inode); held; held = LIST_NEXT(held, link)) {
		if (!is_same_owner(held, wanted) || held->first >= wanted->first ||
		    held->last <= wanted->last)
			continue;
		struct lock *tail;
		TRY(lock_add(inode, held, &tail));
		tail->first = wanted->last + 1;
		held->last = wanted->last;
		break;
	}
	return 0;
}

/* Makes the owner's other locks give way to `lock`, or join it where they are of its type. */
static void lock_settle(struct inode *inode, struct lock *lock)
{
	const struct lock wanted = *lock;
	for (struct lock *held = lock_first(inode), *next; held; held = next) {
		next = LIST_NEXT(held, link);
		if (held == lock || !is_same_owner(held, lock))
			continue;
		if (held->type == lock->type && held->first - 1 <= wanted.last &&
		    wanted.first - 1 <= held->last) {
			lock->first = MIN(lock->first, held->first);
			lock->last = MAX(lock->last, held->last);
			lock_remove(inode, held);
		} else if (!locks_overlap(held, &wanted)) {
			continue;
		} else if (held->first < wanted.first) {
			held->last = wanted.first - 1;
		} else if (held->last > wanted.last) {
			held->first = wanted.last + 1;
		} else {
			lock_remove(inode, held);
		}
	}
	locks_changed(inode);
}

int lock_set_range(struct task *task, int fd, struct file *file, const struct lx_flock *range, bool by_file,
                   bool wait)
{
	struct inode *inode = file->inode;
	struct lock wanted, *lock;
	TRY(lock_of_range(task, file, range, by_file, &wanted));
	if ((wanted.type == LX_F_RDLCK && !file->readable) || (wanted.type == LX_F_WRLCK && !file->writable))
		return -EBADF;
	if (wanted.type != LX_F_UNLCK)
		TRY(lock_wait_until_free(task, inode, &wanted, wait));
	/* If the descriptor was closed meanwhile, nothing would ever release the lock. */
	if (!by_file && fd_table_peek(task->fds, fd) != file)
		return -EBADF;

	if (lock_split_around(inode, &wanted) < 0 || lock_add(inode, &wanted, &lock) < 0)
		return -ENOLCK;
	lock_settle(inode, lock);
	if (wanted.type == LX_F_UNLCK)
		lock_remove(inode, lock);
	return 0;
}

int lock_test_range(struct task *task, struct file *file, struct lx_flock *range, bool by_file)
{
	if (!by_file && range->type == LX_F_UNLCK)
		return -EINVAL;
	struct lock wanted;
	TRY(lock_of_range(task, file, range, by_file, &wanted));

	const struct lock *found = lock_find_in_way(file->inode, &wanted);
	range->type = found ? found->type : LX_F_UNLCK;
	if (found) {
		range->whence = LX_SEEK_SET;
		range->start = found->first;
		range->length = found->last == INT64_MAX ? 0 : found->last - found->first + 1;
		range->pid = found->kind == LOCK_OF_FILE ? -1 : pid_number(task, found->pid);
	}
	return 0;
}
