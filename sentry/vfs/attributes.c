/* Changing attributes. */
#include "sentry/vfs/attributes.h"

#include "sentry/kernel/task.h"
#include "sentry/signal/signal.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/lease.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/open.h"

static bool capable_over(const struct task *task, const struct inode *inode, enum lx_capability capability)
{
	return cred_capable_over_file(task->cred, inode->attributes.user, inode->attributes.group,
	                              capability);
}

static bool may_keep_set_group_id(const struct task *task, const struct inode *inode)
{
	return cred_in_group(task->cred, inode->attributes.group) || capable_over(task, inode, LX_CAP_FSETID);
}

/* Adds to `change` the loss of the set-id bits that a new owner, or new contents, must not inherit. */
static void change_drop_set_id(const struct task *task, const struct inode *inode,
                               struct attribute_change *change)
{
	const uint32_t mode = inode->attributes.mode;
	uint32_t lost = mode & LX_S_ISUID;
	if ((mode & LX_S_ISGID) && ((mode & LX_S_IXGRP) || !may_keep_set_group_id(task, inode)))
		lost |= LX_S_ISGID;
	if (lost) {
		change->mask |= ATTRIBUTE_MODE;
		change->mode = mode & LX_S_IALLUGO & ~lost;
	}
}

static void change_drop_privileges(const struct task *task, const struct inode *inode,
                                   struct attribute_change *change)
{
	if ((inode->attributes.mode & (LX_S_ISUID | LX_S_ISGID)) && !cred_capable(task->cred, LX_CAP_FSETID))
		change_drop_set_id(task, inode, change);
}

static uint32_t change_events(uint32_t mask)
{
	const uint32_t times = mask & (ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME);
	uint32_t events = 0;
	if ((mask & (ATTRIBUTE_MODE | ATTRIBUTE_USER | ATTRIBUTE_GROUP)) ||
	    times == (ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME))
		events |= NOTIFY_ATTRIBUTES;
	if ((mask & ATTRIBUTE_SIZE) || times == ATTRIBUTE_MODIFY_TIME)
		events |= NOTIFY_MODIFY;
	if (times == ATTRIBUTE_ACCESS_TIME)
		events |= NOTIFY_ACCESS;
	return events;
}

static int change_apply(const struct path *path, const struct attribute_change *change)
{
	struct inode *inode = path_inode(path);
	if (!inode->operations->set_attributes)
		return -EPERM;
	TRY(inode->operations->set_attributes(inode, change));
	const uint32_t events = change_events(change->mask);
	if (events)
		event_on_file(path->dentry, events);
	return 0;
}

/* The checks that follow need the present owners. */
static int change_begin(const struct path *path)
{
	return mount_is_read_only(path->mount) ? path_refuse_write(path, NULL)
	                                       : inode_refresh(path_inode(path));
}

int path_change_mode(struct task *task, const struct path *path, uint32_t mode)
{
	struct inode *inode = path_inode(path);
	TRY(change_begin(path));
	if (S_ISLNK(inode->attributes.mode))
		return -EOPNOTSUPP;
	if (!cred_owns_file(task->cred, inode->attributes.user))
		return -EPERM;
	if (!may_keep_set_group_id(task, inode))
		mode &= ~LX_S_ISGID;
	return change_apply(path,
	                    &(struct attribute_change){.mask = ATTRIBUTE_MODE, .mode = mode & LX_S_IALLUGO});
}

static bool may_change_owner(const struct task *task, const struct inode *inode,
                             const struct attribute_change *change)
{
	if (!change->mask || capable_over(task, inode, LX_CAP_CHOWN))
		return true;
	if (inode->attributes.user != task->cred->user.filesystem)
		return false;
	if ((change->mask & ATTRIBUTE_USER) && change->user != inode->attributes.user)
		return false;
	return !(change->mask & ATTRIBUTE_GROUP) || change->group == inode->attributes.group ||
	       cred_in_group(task->cred, change->group);
}

int path_change_owner(struct task *task, const struct path *path, uint32_t user, uint32_t group)
{
	struct inode *inode = path_inode(path);
	struct attribute_change change = {0};
	TRY(change_begin(path));
	if (user != ID_INVALID) {
		TRY(cred_map_user(task->cred, user, &change.user));
		change.mask |= ATTRIBUTE_USER;
	}
	if (group != ID_INVALID) {
		TRY(cred_map_group(task->cred, group, &change.group));
		change.mask |= ATTRIBUTE_GROUP;
	}
	if (!may_change_owner(task, inode, &change))
		return -EPERM;

	if (!S_ISDIR(inode->attributes.mode))
		change_drop_set_id(task, inode, &change);
	if ((change.mask & ATTRIBUTE_MODE) && !cred_owns_file(task->cred, inode->attributes.user))
		return -EPERM;
	return change_apply(path, &change);
}

static bool time_is_settable(struct lx_timespec time)
{
	return time.nanoseconds == LX_UTIME_NOW || time.nanoseconds == LX_UTIME_OMIT ||
	       (time.nanoseconds >= 0 && time.nanoseconds < NS_PER_SECOND);
}

int path_change_times(struct task *task, const struct path *path, const struct lx_timespec times[2])
{
	if (!time_is_settable(times[0]) || !time_is_settable(times[1]))
		return -EINVAL;
	struct inode *inode = path_inode(path);
	TRY(change_begin(path));
	if (!cred_owns_file(task->cred, inode->attributes.user)) {
		if (times[0].nanoseconds != LX_UTIME_NOW || times[1].nanoseconds != LX_UTIME_NOW)
			return -EPERM;
		TRY(inode_permission(inode, task->cred, ACCESS_WRITE));
	}

	const struct attribute_change change = {
	        .mask = (times[0].nanoseconds == LX_UTIME_OMIT ? 0 : ATTRIBUTE_ACCESS_TIME) |
	                (times[1].nanoseconds == LX_UTIME_OMIT ? 0 : ATTRIBUTE_MODIFY_TIME),
	        .access_time = times[0],
	        .modify_time = times[1],
	};
	return change_apply(path, &change);
}

int file_size_check_limit(struct task *task, int64_t size)
{
	if ((uint64_t)size <= task_limit(task, LX_RLIMIT_FSIZE))
		return 0;
	signal_self(task, LX_SIGXFSZ);
	return -EFBIG;
}

static int truncate_apply(struct task *task, const struct path *path, struct file *file, int64_t size)
{
	struct inode *inode = path_inode(path);
	if ((uint64_t)size > task_limit(task, LX_RLIMIT_FSIZE)) {
		TRY(inode_refresh(inode));
		if (size > inode->attributes.size)
			return file_size_check_limit(task, size);
	}
	/* With no file open for writing, the mount may have become read-only during the wait for a lease. */
	if (!file && mount_is_read_only(path->mount))
		return path_refuse_write(path, NULL);
	struct attribute_change change = {.mask = ATTRIBUTE_SIZE, .size = size, .file = file};
	change_drop_privileges(task, inode, &change);
	return change_apply(path, &change);
}

int path_truncate(struct task *task, const struct path *path, int64_t size)
{
	struct inode *inode = path_inode(path);
	if (S_ISDIR(inode->attributes.mode))
		return -EISDIR;
	if (!S_ISREG(inode->attributes.mode))
		return -EINVAL;
	TRY(path_check_attempt(task, path, ACCESS_WRITE));
	TRY(lease_break(task, inode, LX_O_WRONLY));
	if (inode->writers < 0)
		return -ETXTBSY;
	return truncate_apply(task, path, NULL, size);
}

int file_truncate(struct task *task, struct file *file, int64_t size)
{
	return truncate_apply(task, &file->path, file->writable ? file : NULL, size);
}

int file_drop_privileges(struct task *task, struct file *file)
{
	struct attribute_change change = {.file = file};
	change_drop_privileges(task, file->inode, &change);
	return change.mask ? change_apply(&file->path, &change) : 0;
}
