#include "sentry/vfs/walk.h"

#include <string.h>

#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/kernel/wait.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

#define WALK_SCOPED (LX_RESOLVE_BENEATH | LX_RESOLVE_IN_ROOT)
#define ASCENTS_PER_TURN 8

uint32_t walk_flags_of_at(uint32_t at_flags)
{
	return (at_flags & LX_AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
	       (at_flags & LX_AT_EMPTY_PATH ? WALK_EMPTY : 0);
}

void walk_cleanup(struct walk *walk)
{
	path_cleanup(&walk->at);
	path_cleanup(&walk->root);
	memory_free(walk->spliced);
}

static int walk_move(struct walk *walk, const struct path *to)
{
	if ((walk->flags & LX_RESOLVE_NO_XDEV) && walk->at.mount && walk->at.mount != to->mount)
		return -EXDEV;
	if (!(walk->flags & WALK_UNMOUNTING))
		to->mount->expiring = false;
	path_assign(&walk->at, to);
	return 0;
}

static int walk_move_to_root(struct walk *walk)
{
	return walk->flags & LX_RESOLVE_BENEATH ? -EXDEV : walk_move(walk, &walk->root);
}

static int walk_move_through_mounts(struct walk *walk, const struct path *to)
{
	if (!to->dentry->mount_count)
		return walk_move(walk, to);
	OWNED(path) top = path_ref(to);
	mount_descend(&top);
	return walk_move(walk, &top);
}

static int walk_ascend(struct walk *walk)
{
	/*
	 * Each may cost the tree's depth, or the height of a stack of mounts, and one walk can have 50,000.
	 */
	if (++walk->ascents % ASCENTS_PER_TURN == 0) {
		fiber_yield();
		if (task_is_killed(walk->task))
			return -EINTR;
	}

	struct path up = walk->at;
	while (!path_equal(&up, &walk->root) && up.dentry == up.mount->root && up.mount->parent)
		up = (struct path){up.mount->parent, up.mount->mountpoint};

	if (path_equal(&up, &walk->root) || up.dentry == up.mount->root || !up.dentry->parent) {
		up = walk->at;
		return walk->flags & LX_RESOLVE_BENEATH ? -EXDEV : walk_move_through_mounts(walk, &up);
	}
	up.dentry = up.dentry->parent;
	/* A directory that was renamed out of a bind mount, or out of a walk's scope, must not lead out. */
	if (up.mount->root && up.mount->root->parent && !dentry_is_below(up.dentry, up.mount->root))
		return -ENOENT;
	if ((walk->flags & WALK_SCOPED) && !path_is_below(&up, &walk->root))
		return -EAGAIN;
	return walk_move_through_mounts(walk, &up);
}

static int walk_follow_magic(struct walk *walk, struct inode *link)
{
	if (walk->flags & LX_RESOLVE_NO_MAGICLINKS)
		return -ELOOP;
	if (walk->flags & WALK_SCOPED)
		return -EXDEV;
	OWNED(path) target = {0};
	TRY(link->operations->follow_link(link, &target));
	return walk_move(walk, &target);
}

static int walk_follow(struct walk *walk, struct dentry *found)
{
	struct inode *link = found->inode;
	if (++walk->symlinks_followed > WALK_MAX_SYMLINKS || (walk->flags & LX_RESOLVE_NO_SYMLINKS) ||
	    (walk->at.mount->flags & LX_MS_NOSYMFOLLOW))
		return -ELOOP;
	if (link->operations->follow_link)
		return walk_follow_magic(walk, link);

	OWNED(text) target = {0};
	TRY(path_read_link(&(struct path){walk->at.mount, found}, &target));
	if (!text_string(&target)[0])
		return -ENOENT;
	text_append(&target, bytes_of_string(walk->rest));
	TRY(text_status(&target));

	memory_free(walk->spliced);
	walk->rest = walk->spliced = TAKE(target.data);
	if (walk->rest[0] == '/')
		TRY(walk_move_to_root(walk));
	return 1;
}

int walk_lookup(struct walk *walk, struct dentry **out)
{
	return dentry_lookup(walk->at.dentry, walk->name, walk->rest, out);
}

int walk_enter(struct walk *walk, struct dentry *found, bool follow)
{
	if (!found->inode)
		return -ENOENT;
	if (follow && S_ISLNK(found->inode->attributes.mode) && !found->mount_count)
		return walk_follow(walk, found);
	return walk_move_through_mounts(walk, &(struct path){walk->at.mount, found});
}

static int walk_step(struct walk *walk, bool follow)
{
	if (walk->kind == NAME_DOT_DOT)
		return walk_ascend(walk);
	if (walk->kind != NAME_PLAIN)
		return 0;
	OWNED(dentry) *found = NULL;
	TRY(walk_lookup(walk, &found));
	return walk_enter(walk, found, follow);
}

static int walk_take_name(struct walk *walk)
{
	struct inode *directory = path_inode(&walk->at);
	if (!S_ISDIR(directory->attributes.mode))
		return -ENOTDIR;
	TRY(inode_permission(directory, walk->task->cred, ACCESS_EXECUTE));

	const size_t length = strchrnul(walk->rest, '/') - walk->rest;
	if (length > LX_NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(walk->name, walk->rest, length);
	walk->name[length] = '\0';
	walk->rest += length;

	walk->kind = NAME_PLAIN;
	if (walk->name[0] == '.' && length == 1)
		walk->kind = NAME_DOT;
	else if (walk->name[0] == '.' && walk->name[1] == '.' && length == 2)
		walk->kind = NAME_DOT_DOT;
	return 0;
}

static const char *skip_slashes(const char *string)
{
	while (*string == '/')
		string++;
	return string;
}

int walk_to_last(struct walk *walk)
{
	for (;;) {
		walk->rest = skip_slashes(walk->rest);
		if (!*walk->rest) {
			walk->kind = NAME_NONE;
			return 0;
		}
		TRY(walk_take_name(walk));
		if (!*skip_slashes(walk->rest)) {
			walk->has_trailing_slash = *walk->rest == '/';
			return 0;
		}
		TRY(walk_step(walk, true));
	}
}

static int walk_set_origin(struct walk *walk, int directory_fd)
{
	if (directory_fd == LX_AT_FDCWD)
		return walk_move(walk, &walk->task->fs->working_directory);
	const struct file *directory = fd_table_peek(walk->task->fds, directory_fd);
	return directory ? walk_move(walk, &directory->path) : -EBADF;
}

int walk_start(struct walk *walk, struct task *task, int directory_fd, const char *name, uint32_t walk_flags)
{
	if (!name[0] && !(walk_flags & WALK_EMPTY))
		return -ENOENT;
	walk->task = task;
	walk->flags = walk_flags;
	walk->rest = name;

	const bool is_absolute = name[0] == '/';
	if (!is_absolute || (walk_flags & LX_RESOLVE_IN_ROOT))
		TRY(walk_set_origin(walk, directory_fd));
	walk->root = path_ref(walk_flags & WALK_SCOPED ? &walk->at : &task->fs->root);
	if (is_absolute)
		TRY(walk_move_to_root(walk));
	return walk_to_last(walk);
}

int walk_finish(struct walk *walk)
{
	while (TRY(walk_step(walk, (walk->flags & WALK_FOLLOW) || walk->has_trailing_slash)))
		TRY(walk_to_last(walk));
	const bool needs_directory = (walk->flags & WALK_DIRECTORY) || walk->has_trailing_slash;
	return needs_directory && !S_ISDIR(path_inode(&walk->at)->attributes.mode) ? -ENOTDIR : 0;
}

int path_resolve(struct task *task, int directory_fd, const char *name, uint32_t walk_flags, struct path *out)
{
	OWNED(walk) walk = {0};
	TRY(walk_start(&walk, task, directory_fd, name, walk_flags));
	TRY(walk_finish(&walk));
	*out = path_take(&walk.at);
	return 0;
}

int path_resolve_guest(struct task *task, int directory_fd, guest_addr name_addr, uint32_t walk_flags,
                       struct path *out)
{
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, name_addr));
	return path_resolve(task, directory_fd, name, walk_flags, out);
}

int path_resolve_optional(struct task *task, int directory_fd, guest_addr name_addr, uint32_t at_flags,
                          struct path *out)
{
	if (!name_addr.value && (at_flags & LX_AT_EMPTY_PATH))
		return path_resolve(task, directory_fd, "", WALK_EMPTY, out);
	return path_resolve_guest(task, directory_fd, name_addr, walk_flags_of_at(at_flags), out);
}

int path_of_fd(struct task *task, int fd, struct path *out)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	*out = path_ref(&file->path);
	return 0;
}
