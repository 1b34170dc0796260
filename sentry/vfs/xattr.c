#include "sentry/vfs/xattr.h"

#include <string.h>

#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/open.h"

static bool has_prefix(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int user_xattr_check(struct task *task, struct inode *inode, bool writes)
{
	const uint32_t mode = inode->attributes.mode;
	if (!S_ISREG(mode) && !S_ISDIR(mode))
		return writes ? -EPERM : -ENODATA;
	if (writes && S_ISDIR(mode) && (mode & LX_S_ISVTX) &&
	    !cred_owns_file(task->cred, inode->attributes.user))
		return -EPERM;
	return inode_permission(inode, task->cred, writes ? ACCESS_WRITE : ACCESS_READ);
}

static int xattr_check(struct task *task, struct inode *inode, const char *name, bool writes)
{
	if (has_prefix(name, "user.")) {
		TRY(user_xattr_check(task, inode, writes));
	} else if (has_prefix(name, "trusted.")) {
		if (!cred_capable(task->cred, LX_CAP_SYS_ADMIN))
			return writes ? -EPERM : -ENODATA;
	} else if (has_prefix(name, "security.")) {
		if (writes && !cred_capable(task->cred, LX_CAP_SYS_ADMIN))
			return -EPERM;
	} else {
		return -EOPNOTSUPP;
	}
	return strchr(name, '.')[1] ? 0 : -EINVAL;
}

int path_get_xattr(struct task *task, const struct path *path, const char *name, struct text *value)
{
	struct inode *inode = path_inode(path);
	TRY(xattr_check(task, inode, name, false));
	if (!inode->operations->get_xattr)
		return -EOPNOTSUPP;
	TRY(inode->operations->get_xattr(inode, name, value));
	return text_status(value);
}

int path_set_xattr(struct task *task, const struct path *path, const char *name, const struct bytes *value,
                   uint32_t flags)
{
	struct inode *inode = path_inode(path);
	if (mount_is_read_only(path->mount))
		return path_refuse_write(path, NULL);
	/* Exec would not honour them, and installers fall back to a set-id bit if they are refused. */
	if (value && strcmp(name, "security.capability") == 0) {
		LOG_UNSUPPORTED("file capabilities");
		return -EOPNOTSUPP;
	}
	TRY(xattr_check(task, inode, name, true));
	if (!inode->operations->set_xattr)
		return -EOPNOTSUPP;
	TRY(inode->operations->set_xattr(inode, name, value, flags));
	event_on_file(path->dentry, NOTIFY_ATTRIBUTES);
	return 0;
}

int path_list_xattrs(struct task *task, const struct path *path, struct text *names)
{
	struct inode *inode = path_inode(path);
	OWNED(text) all = {0};
	if (inode->operations->list_xattrs)
		TRY(inode->operations->list_xattrs(inode, &all));
	TRY(text_status(&all));

	const bool sees_trusted = cred_capable(task->cred, LX_CAP_SYS_ADMIN);
	for (size_t offset = 0, size; offset < all.length; offset += size) {
		const char *name = text_string(&all) + offset;
		size = strlen(name) + 1;
		if (has_prefix(name, "user.") || has_prefix(name, "security.") ||
		    (sees_trusted && has_prefix(name, "trusted.")))
			text_append(names, (struct bytes){(const uint8_t *)name, size});
	}
	return text_status(names);
}
