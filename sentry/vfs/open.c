#include "sentry/vfs/open.h"

#include "sentry/kernel/task.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/lease.h"
#include "sentry/vfs/mount.h"

#define OPEN_FLAGS                                                                                           \
	(LX_O_ACCMODE | LX_O_CREAT | LX_O_EXCL | LX_O_NOCTTY | LX_O_TRUNC | LX_O_APPEND | LX_O_NONBLOCK |    \
	 LX_O_SYNC | LX_O_ASYNC | LX_O_DIRECT | LX_O_LARGEFILE | LX_O_NOFOLLOW | LX_O_NOATIME |              \
	 LX_O_CLOEXEC | LX_O_PATH | LX_O_TMPFILE)
#define PATH_ONLY_FLAGS (LX_O_PATH | LX_O_DIRECTORY | LX_O_NOFOLLOW | LX_O_CLOEXEC)
#define RESOLVE_FLAGS                                                                                        \
	(LX_RESOLVE_NO_XDEV | LX_RESOLVE_NO_MAGICLINKS | LX_RESOLVE_NO_SYMLINKS | LX_RESOLVE_BENEATH |       \
	 LX_RESOLVE_IN_ROOT | LX_RESOLVE_CACHED)

/* How often O_CREAT starts over because someone outside the cache made the name first. */
#define MAX_CREATE_ATTEMPTS 8

static uint32_t access_of_flags(uint32_t flags)
{
	const uint32_t mode = flags & LX_O_ACCMODE;
	return (mode != LX_O_WRONLY ? ACCESS_READ : 0) |
	       (mode != LX_O_RDONLY || (flags & LX_O_TRUNC) ? ACCESS_WRITE : 0);
}

static int open_check(struct task *task, const struct path *path, uint32_t flags)
{
	const struct inode_attributes *attributes = &path_inode(path)->attributes;
	const uint32_t access = access_of_flags(flags);
	if (S_ISLNK(attributes->mode))
		return -ELOOP;
	if (S_ISDIR(attributes->mode) && ((access & ACCESS_WRITE) || (flags & LX_O_CREAT)))
		return -EISDIR;
	if ((S_ISCHR(attributes->mode) || S_ISBLK(attributes->mode)) && (path->mount->flags & LX_MS_NODEV))
		return -EACCES;
	if (S_ISREG(attributes->mode) && (flags & LX_O_TRUNC) && mount_is_read_only(path->mount))
		return path_refuse_write(path, NULL);
	TRY(path_check_attempt(task, path, access));
	return (flags & LX_O_NOATIME) && !cred_owns_file(task->cred, attributes->user) ? -EPERM : 0;
}

static int open_checked(struct task *task, const struct path *path, uint32_t flags, struct file **out)
{
	struct inode *inode = path_inode(path);
	const bool truncates = (flags & LX_O_TRUNC) && S_ISREG(inode->attributes.mode);

	OWNED(file) *file = NULL;
	TRY(file_new(task, path, flags, &file));
	file->truncates = truncates;
	/* A writer counts while it waits, so that the mount cannot become read-only meanwhile. */
	TRY(file_hold_write(file));
	TRY(lease_break(task, inode, flags));
	if (truncates && inode->writers < 0)
		return -ETXTBSY;
	TRY(file_open_inode(task, file, flags));
	file->silent = false;
	event_on_file(path->dentry, NOTIFY_OPEN);
	if (truncates)
		TRY(file_truncate(task, file, 0));
	*out = TAKE(file);
	return 0;
}

int path_open_resolved(struct task *task, const struct path *path, uint32_t flags, struct file **out)
{
	if ((flags & LX_O_DIRECTORY) && !S_ISDIR(path_inode(path)->attributes.mode))
		return -ENOTDIR;
	if (flags & LX_O_PATH)
		return file_new(task, path, flags, out);
	TRY(open_check(task, path, flags));
	return open_checked(task, path, flags, out);
}

int path_open_executable(struct task *task, int directory_fd, const char *name, uint32_t walk_flags,
                         struct file **out)
{
	OWNED(path) path = {0};
	TRY(path_resolve(task, directory_fd, name, walk_flags, &path));
	struct inode *inode = path_inode(&path);
	if (S_ISLNK(inode->attributes.mode))
		return -ELOOP;
	if (!S_ISREG(inode->attributes.mode) || (path.mount->flags & LX_MS_NOEXEC))
		return -EACCES;
	TRY(inode_permission(inode, task->cred, ACCESS_EXECUTE));
	return open_checked(task, &path, LX_O_RDONLY | LX_O_LARGEFILE, out);
}

/* Makes the walk's last name, or with O_TMPFILE a file without one where it stands. */
static int open_new(struct walk *walk, uint32_t flags, uint32_t mode, struct file **out)
{
	const bool is_temporary = flags & LX_O_TMPFILE_BIT;
	const struct inode_creation request = {
	        .mode = S_IFREG | mode, .will_open = true, .open_flags = flags};
	OWNED(dentry) *dentry = NULL;
	TRY(directory_create(walk->task, &walk->at, is_temporary ? NULL : walk->name, &request, &dentry));
	dentry->inode->linkable = is_temporary && !(flags & LX_O_EXCL);

	TRY(open_checked(walk->task, &(struct path){walk->at.mount, dentry}, flags & ~LX_O_TRUNC, out));
	(*out)->created = true;
	return 0;
}

static int open_creating(struct walk *walk, uint32_t flags, uint32_t mode, struct file **out)
{
	for (int attempts = 0;;) {
		if (walk->kind != NAME_PLAIN) {
			TRY(walk_finish(walk));
			break;
		}
		if (walk->has_trailing_slash)
			return -EISDIR;

		OWNED(dentry) *found = NULL;
		TRY(walk_lookup(walk, &found));
		if (!found->inode) {
			const int result = open_new(walk, flags, mode, out);
			if (result != -EEXIST || (flags & LX_O_EXCL) || ++attempts == MAX_CREATE_ATTEMPTS)
				return result;
		} else if (TRY(walk_enter(walk, found, walk->flags & WALK_FOLLOW))) {
			TRY(walk_to_last(walk));
		} else {
			break;
		}
	}
	return flags & LX_O_EXCL ? -EEXIST : path_open_resolved(walk->task, &walk->at, flags, out);
}

static int open_how_check(const struct lx_open_how *how)
{
	const uint64_t flags = how->flags;
	const uint64_t scopes = LX_RESOLVE_BENEATH | LX_RESOLVE_IN_ROOT;
	const bool creates = flags & (LX_O_CREAT | LX_O_TMPFILE_BIT);
	if ((flags & ~(uint64_t)OPEN_FLAGS) || (how->resolve & ~(uint64_t)RESOLVE_FLAGS) ||
	    (how->resolve & scopes) == scopes || (how->mode & ~(uint64_t)(creates ? LX_S_IALLUGO : 0)))
		return -EINVAL;
	if ((flags & LX_O_CREAT) && (flags & LX_O_DIRECTORY))
		return -EINVAL;
	if ((flags & LX_O_TMPFILE_BIT) &&
	    (!(flags & LX_O_DIRECTORY) || (flags & LX_O_ACCMODE) == LX_O_RDONLY))
		return -EINVAL;
	if ((flags & LX_O_PATH) && (flags & ~PATH_ONLY_FLAGS))
		return -EINVAL;
	return (how->resolve & LX_RESOLVE_CACHED) && (creates || (flags & LX_O_TRUNC)) ? -EAGAIN : 0;
}

int path_open_how(struct task *task, int directory_fd, const char *name, const struct lx_open_how *how,
                  struct file **out)
{
	TRY(open_how_check(how));
	uint32_t flags = how->flags;
	if (!(flags & LX_O_PATH))
		flags |= LX_O_LARGEFILE;
	if (flags & LX_O_SYNC_BIT)
		flags |= LX_O_DSYNC;

	const bool exclusive = (flags & LX_O_CREAT) && (flags & LX_O_EXCL);
	const uint32_t walk_flags = how->resolve | (exclusive || (flags & LX_O_NOFOLLOW) ? 0 : WALK_FOLLOW) |
	                            (flags & LX_O_DIRECTORY ? WALK_DIRECTORY : 0);
	OWNED(walk) walk = {0};
	TRY(walk_start(&walk, task, directory_fd, name, walk_flags));
	if (flags & LX_O_CREAT)
		return open_creating(&walk, flags, how->mode, out);
	TRY(walk_finish(&walk));
	if (flags & LX_O_TMPFILE_BIT)
		return open_new(&walk, flags, how->mode, out);
	return path_open_resolved(task, &walk.at, flags, out);
}

struct lx_open_how open_how_of(uint32_t flags, uint32_t mode)
{
	flags &= flags & LX_O_PATH ? PATH_ONLY_FLAGS : OPEN_FLAGS;
	const bool creates = flags & (LX_O_CREAT | LX_O_TMPFILE_BIT);
	return (struct lx_open_how){.flags = flags, .mode = creates ? mode & LX_S_IALLUGO : 0};
}

int path_open(struct task *task, int directory_fd, const char *name, uint32_t flags, uint32_t mode,
              struct file **out)
{
	const struct lx_open_how how = open_how_of(flags, mode);
	return path_open_how(task, directory_fd, name, &how, out);
}
