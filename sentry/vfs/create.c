/* Adding names to directories, and taking them out. */
#include <inttypes.h>

#include "sentry/kernel/task.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/names.h"
#include "sentry/vfs/open.h"

int directory_check_addition(struct task *task, const struct path *directory)
{
	if (mount_is_read_only(directory->mount))
		return -EROFS;
	if (directory->dentry->removed)
		return -ENOENT;
	return inode_permission(path_inode(directory), task->cred, ACCESS_WRITE | ACCESS_EXECUTE);
}

int directory_check_removal(struct task *task, const struct path *directory, const struct inode *victim)
{
	TRY(directory_check_addition(task, directory));
	const struct inode_attributes *parent = &path_inode(directory)->attributes;
	const user_id user = task->cred->user.filesystem;
	if (!(parent->mode & LX_S_ISVTX) || user == parent->user || user == victim->attributes.user)
		return 0;
	return cred_capable_over_file(task->cred, victim->attributes.user, victim->attributes.group,
	                              LX_CAP_FOWNER)
	               ? 0
	               : -EPERM;
}

static struct inode_creation creation_complete(const struct task *task, const struct inode_attributes *parent,
                                               const struct inode_creation *request)
{
	const struct cred *cred = task->cred;
	struct inode_creation creation = *request;
	creation.user = cred->user.filesystem;
	creation.group = cred->group.filesystem;
	if (parent->mode & LX_S_ISGID) {
		creation.group = parent->group;
		if (S_ISDIR(creation.mode))
			creation.mode |= LX_S_ISGID;
		else if ((creation.mode & LX_S_IXGRP) && !cred_in_group(cred, parent->group) &&
		         !cred_capable_over_file(cred, parent->user, parent->group, LX_CAP_FSETID))
			creation.mode &= ~LX_S_ISGID;
	}
	if (!S_ISLNK(creation.mode))
		creation.mode &= ~task->fs->umask;
	return creation;
}

/* Even after a failure the name may be there: it was already, or only recording it failed. */
static int addition_record(struct inode *directory, const char *name, int result)
{
	directory->names_version++;
	dentry_forget(directory, name);
	return result;
}

static int temporary_create(const struct path *directory, const struct inode_creation *creation,
                            struct dentry **out)
{
	struct inode *parent = path_inode(directory);
	if (!parent->operations->create)
		return -EOPNOTSUPP;
	OWNED(inode) *inode = NULL;
	TRY(parent->operations->create(parent, NULL, creation, &inode));

	OWNED(text) label = {0};
	text_printf(&label, "#%" PRIu64, inode->attributes.number);
	TRY(text_status(&label));
	return dentry_new_hidden(directory->dentry, text_string(&label), inode, out);
}

int directory_create(struct task *task, const struct path *directory, const char *name,
                     const struct inode_creation *request, struct dentry **out)
{
	struct inode *parent = path_inode(directory);
	if (mount_is_read_only(directory->mount))
		return path_refuse_write(directory, name);
	TRY(directory_check_addition(task, directory));
	const struct inode_creation creation = creation_complete(task, &parent->attributes, request);
	if (!name)
		return temporary_create(directory, &creation, out);
	if (!parent->operations->create)
		return S_ISREG(creation.mode) ? -EACCES : -EPERM;

	OWNED(inode) *inode = NULL;
	TRY(addition_record(parent, name, parent->operations->create(parent, name, &creation, &inode)));
	event_created(parent, name, inode, false);
	return dentry_set(directory->dentry, name, inode, out);
}

static int walk_to_free_name(struct walk *walk, struct task *task, int directory_fd, const char *name,
                             bool is_directory)
{
	TRY(walk_start(walk, task, directory_fd, name, 0));
	if (walk->kind != NAME_PLAIN)
		return -EEXIST;
	OWNED(dentry) *found = NULL;
	TRY(walk_lookup(walk, &found));
	if (found->inode)
		return -EEXIST;
	return walk->has_trailing_slash && !is_directory ? -ENOENT : 0;
}

int path_create(struct task *task, int directory_fd, const char *name, const struct inode_creation *creation,
                struct path *out)
{
	OWNED(walk) walk = {0};
	TRY(walk_to_free_name(&walk, task, directory_fd, name, S_ISDIR(creation->mode)));
	OWNED(dentry) *dentry = NULL;
	TRY(directory_create(task, &walk.at, walk.name, creation, &dentry));
	if (out)
		*out = path_ref(&(struct path){walk.at.mount, dentry});
	return 0;
}

/* Linux's fs.protected_hardlinks: no one pins another's file that they could not have made themselves. */
static bool may_link(struct task *task, struct inode *inode)
{
	const uint32_t mode = inode->attributes.mode;
	if (cred_owns_file(task->cred, inode->attributes.user))
		return true;
	return S_ISREG(mode) && !(mode & LX_S_ISUID) && !((mode & LX_S_ISGID) && (mode & LX_S_IXGRP)) &&
	       inode_permission(inode, task->cred, ACCESS_READ | ACCESS_WRITE) == 0;
}

int path_link(struct task *task, const struct path *source, int directory_fd, const char *name)
{
	OWNED(walk) walk = {0};
	TRY(walk_to_free_name(&walk, task, directory_fd, name, false));
	struct inode *parent = path_inode(&walk.at);
	struct inode *inode = path_inode(source);
	if (mount_is_read_only(walk.at.mount))
		return path_refuse_write(&walk.at, walk.name);
	if (source->mount != walk.at.mount)
		return -EXDEV;
	if (!may_link(task, inode))
		return -EPERM;
	TRY(directory_check_addition(task, &walk.at));
	if (!parent->operations->link || S_ISDIR(inode->attributes.mode))
		return -EPERM;
	if (inode->attributes.links == 0 && !inode->linkable)
		return -ENOENT;

	TRY(addition_record(parent, walk.name, parent->operations->link(parent, walk.name, inode)));
	inode->linkable = false;
	event_created(parent, walk.name, inode, true);
	return 0;
}

static int removal_check_name(const struct walk *walk, bool wants_directory)
{
	if (walk->kind == NAME_PLAIN)
		return mount_is_read_only(walk->at.mount) ? path_refuse_write(&walk->at, walk->name) : 0;
	if (!wants_directory)
		return -EISDIR;
	return walk->kind == NAME_DOT_DOT ? -ENOTEMPTY : walk->kind == NAME_DOT ? -EINVAL : -EBUSY;
}

int path_remove(struct task *task, int directory_fd, const char *name, uint32_t at_flags)
{
	const bool wants_directory = at_flags & LX_AT_REMOVEDIR;
	OWNED(walk) walk = {0};
	TRY(walk_start(&walk, task, directory_fd, name, 0));
	TRY(removal_check_name(&walk, wants_directory));
	OWNED(dentry) *victim = NULL;
	TRY(walk_lookup(&walk, &victim));
	if (!victim->inode)
		return -ENOENT;

	struct inode *parent = path_inode(&walk.at);
	const bool is_directory = S_ISDIR(victim->inode->attributes.mode);
	if (walk.has_trailing_slash && !wants_directory)
		return is_directory ? -EISDIR : -ENOTDIR;
	TRY(directory_check_removal(task, &walk.at, victim->inode));
	if (is_directory != wants_directory)
		return is_directory ? -EISDIR : -ENOTDIR;
	if (!parent->operations->remove)
		return -EPERM;
	if (mount_covers(task->namespaces->mount, victim))
		return -EBUSY;

	const uint64_t stamp =
	        parent->operations->present_stamp ? parent->operations->present_stamp(parent) : 0;
	TRY(parent->operations->remove(parent, walk.name, victim->inode));
	const uint64_t version = ++parent->names_version;
	mount_detach_all_on(victim);
	dentry_remove(victim);
	if (stamp && version == parent->names_version)
		dentry_cache_miss(walk.at.dentry, walk.name, stamp);
	event_removed(parent, walk.name, victim->inode);
	return 0;
}
