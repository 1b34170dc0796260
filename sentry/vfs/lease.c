#include "sentry/vfs/lease.h"

#include "abi/signal.h"
#include "sentry/kernel/process.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/lock_table.h"
#include "sentry/vfs/signaller.h"

static bool lease_is_grantable(const struct file *file, int type)
{
	const struct inode *inode = file->inode;
	if (type == LX_F_WRLCK ? inode->open_count > 1 : inode->writers > 0)
		return false;
	for (const struct lock *held = lease_first(inode); held; held = LIST_NEXT(held, lease_link)) {
		if (held->target_type == LX_F_UNLCK && held->owner != file)
			return false;
	}
	return true;
}

int lease_set(struct task *task, int fd, struct file *file, int type)
{
	struct inode *inode = file->inode;
	if (type < LX_F_RDLCK || type > LX_F_UNLCK)
		return -EINVAL;
	if (inode->attributes.user != task->cred->user.filesystem && !cred_capable(task->cred, LX_CAP_LEASE))
		return -EACCES;
	if (!S_ISREG(inode->attributes.mode))
		return -EINVAL;

	struct lock *lease = lock_find_own(inode, LOCK_LEASE, file, 0);
	if (type == LX_F_UNLCK) {
		if (!lease)
			return -EAGAIN;
		lock_remove(inode, lease);
		locks_changed(inode);
		return 0;
	}
	if (!lease_is_grantable(file, type))
		return -EAGAIN;
	TRY(file_set_default_owner(task, file));
	if (!lease) {
		const struct lock request = {.kind = LOCK_LEASE,
		                             .owner = file,
		                             .pid = task->process->pid,
		                             .range.last = INT64_MAX};
		TRY(lock_add(inode, &request, &lease));
	}
	/* A break that is under way goes on, unless this is the downgrade that it asked for. */
	if (lease->target_type == lease->type)
		lease->target_type = type;
	lease->type = type;
	lease->fd = fd;
	locks_changed(inode);
	return 0;
}

int lease_get(const struct file *file)
{
	const struct lock *lease = lock_find_own(file->inode, LOCK_LEASE, file, 0);
	return lease ? lease->target_type : LX_F_UNLCK;
}

/*
 * Warns the holders that are in the way, and overrules those out of time. Returns when to look again, or 0.
 */
static int64_t leases_demand(struct inode *inode, int target_type)
{
	int64_t deadline_ns = 0;
	bool has_overruled = false;
	for (struct lock *lease = lease_first(inode), *next; lease; lease = next) {
		next = LIST_NEXT(lease, lease_link);
		if (lease->type == target_type)
			continue;
		if (lease->target_type != target_type && lease->target_type != LX_F_UNLCK) {
			lease->target_type = target_type;
			lease->break_deadline_ns = deadline_after(LEASE_BREAK_SECONDS * NS_PER_SECOND);
			file_signal_owner((struct file *)lease->owner, lease->fd, LX_SIGIO_MSG);
		}
		if (lease->break_deadline_ns > monotonic_now_ns()) {
			deadline_ns = lease->break_deadline_ns;
			continue;
		}
		if (lease->target_type == LX_F_UNLCK)
			lock_remove(inode, lease);
		else
			lease->type = lease->target_type;
		has_overruled = true;
	}
	if (has_overruled)
		locks_changed(inode);
	return deadline_ns;
}

int lease_break(struct task *task, struct inode *inode, uint32_t flags)
{
	const bool writes = flags & (LX_O_ACCMODE | LX_O_TRUNC);
	for (int64_t deadline_ns; (deadline_ns = leases_demand(inode, writes ? LX_F_UNLCK : LX_F_RDLCK));) {
		if (flags & LX_O_NONBLOCK)
			return -EAGAIN;
		const int result = wait_on(task, &inode->ties->locks->changes, WAIT_ANY_EVENT, deadline_ns);
		if (result < 0 && result != -ETIMEDOUT)
			return result;
	}
	return 0;
}
