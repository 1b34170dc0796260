/* rename(2) and its flags. */
#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/names.h"
#include "sentry/vfs/open.h"

/* The old name, or the new one. */
struct rename_side {
	struct walk walk;
	struct dentry *dentry;
};

static void rename_side_cleanup(struct rename_side *side)
{
	dentry_cleanup(&side->dentry);
	walk_cleanup(&side->walk);
}

static bool is_directory(const struct rename_side *side)
{
	return side->dentry->inode && S_ISDIR(side->dentry->inode->attributes.mode);
}

static int rename_check_names(const struct rename_side *from, const struct rename_side *to, uint32_t flags)
{
	const bool exchanges = flags & LX_RENAME_EXCHANGE;
	if (!from->dentry->inode || (exchanges && !to->dentry->inode))
		return -ENOENT;
	if ((flags & LX_RENAME_NOREPLACE) && to->dentry->inode)
		return -EEXIST;
	if ((from->walk.has_trailing_slash && !is_directory(from)) ||
	    (to->walk.has_trailing_slash && !is_directory(exchanges ? to : from)))
		return -ENOTDIR;
	if (is_directory(from) && dentry_is_below(to->walk.at.dentry, from->dentry))
		return -EINVAL;
	if (is_directory(to) && dentry_is_below(from->walk.at.dentry, to->dentry))
		return exchanges ? -EINVAL : -ENOTEMPTY;
	return 0;
}

static int rename_check_permission(struct task *task, const struct rename_side *from,
                                   const struct rename_side *to, bool exchanges)
{
	TRY(directory_check_removal(task, &from->walk.at, from->dentry->inode));
	if (!to->dentry->inode) {
		TRY(directory_check_addition(task, &to->walk.at));
	} else {
		TRY(directory_check_removal(task, &to->walk.at, to->dentry->inode));
		if (!exchanges && is_directory(from) != is_directory(to))
			return is_directory(to) ? -EISDIR : -ENOTDIR;
	}

	/* A directory that gets a new parent has its ".." rewritten. */
	const bool changes_parent = from->walk.at.dentry != to->walk.at.dentry;
	if (changes_parent && is_directory(from))
		TRY(inode_permission(from->dentry->inode, task->cred, ACCESS_WRITE));
	if (changes_parent && exchanges && is_directory(to))
		TRY(inode_permission(to->dentry->inode, task->cred, ACCESS_WRITE));

	const struct mount_namespace *namespace = task->namespaces->mount;
	return mount_covers(namespace, from->dentry) || mount_covers(namespace, to->dentry) ? -EBUSY : 0;
}

static int rename_apply(const struct rename_side *from, const struct rename_side *to, uint32_t flags)
{
	const struct renaming renaming = {
	        .old_directory = path_inode(&from->walk.at),
	        .old_name = from->walk.name,
	        .moved = from->dentry->inode,
	        .new_directory = path_inode(&to->walk.at),
	        .new_name = to->walk.name,
	        .replaced = to->dentry->inode,
	        .flags = flags,
	};
	if (!renaming.old_directory->operations->rename)
		return -EPERM;
	TRY(dentry_reserve_name(from->dentry, to->walk.name));
	if (flags & LX_RENAME_EXCHANGE)
		TRY(dentry_reserve_name(to->dentry, from->walk.name));
	const int error = renaming.old_directory->operations->rename(&renaming);
	renaming.old_directory->names_version++;
	renaming.new_directory->names_version++;
	/* A filesystem that takes several steps may have got as far as the new name. */
	if (error < 0 && !renaming.replaced)
		dentry_forget(renaming.new_directory, renaming.new_name);
	TRY(error);
	dentry_move(from->dentry, to->walk.at.dentry, to->walk.name);
	if (flags & LX_RENAME_EXCHANGE) {
		dentry_move(to->dentry, from->walk.at.dentry, from->walk.name);
	} else {
		mount_detach_all_on(to->dentry);
		dentry_remove(to->dentry);
	}
	event_renamed(&renaming);
	return 0;
}

int path_rename(struct task *task, int old_directory_fd, const char *old_name, int new_directory_fd,
                const char *new_name, uint32_t flags)
{
	if (flags == LX_RENAME_WHITEOUT)
		LOG_UNSUPPORTED("RENAME_WHITEOUT");
	if (flags != 0 && flags != LX_RENAME_NOREPLACE && flags != LX_RENAME_EXCHANGE)
		return -EINVAL;

	OWNED(rename_side) from = {0};
	OWNED(rename_side) to = {0};
	TRY(walk_start(&from.walk, task, old_directory_fd, old_name, 0));
	TRY(walk_start(&to.walk, task, new_directory_fd, new_name, 0));
	if (from.walk.at.mount != to.walk.at.mount)
		return -EXDEV;
	if (from.walk.kind != NAME_PLAIN)
		return -EBUSY;
	if (to.walk.kind != NAME_PLAIN)
		return flags & LX_RENAME_NOREPLACE ? -EEXIST : -EBUSY;
	if (mount_is_read_only(from.walk.at.mount))
		return path_refuse_write(&from.walk.at, from.walk.name);

	TRY(walk_lookup(&from.walk, &from.dentry));
	TRY(walk_lookup(&to.walk, &to.dentry));
	TRY(rename_check_names(&from, &to, flags));
	if (from.dentry->inode == to.dentry->inode)
		return 0;
	TRY(rename_check_permission(task, &from, &to, flags & LX_RENAME_EXCHANGE));
	return rename_apply(&from, &to, flags);
}
