/* The inotify calls. */
#include "sentry/fs/inotify/inotify.h"

#include "abi/inotify.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

#define KNOWN_MASK                                                                                           \
	(LX_IN_ALL_EVENTS | LX_IN_UNMOUNT | LX_IN_Q_OVERFLOW | LX_IN_IGNORED | LX_IN_ONLYDIR |               \
	 LX_IN_DONT_FOLLOW | LX_IN_EXCL_UNLINK | LX_IN_MASK_CREATE | LX_IN_MASK_ADD | LX_IN_ISDIR |          \
	 LX_IN_ONESHOT)

long sys_inotify_init1(struct task *task, uint32_t flags)
{
	if (flags & ~(LX_O_CLOEXEC | LX_O_NONBLOCK))
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(inotify_new(task, flags & LX_O_NONBLOCK, &file));
	return fd_add(task, file, flags & LX_O_CLOEXEC);
}

long sys_inotify_init(struct task *task)
{
	return sys_inotify_init1(task, 0);
}

long sys_inotify_add_watch(struct task *task, int fd, guest_addr path_addr, uint32_t mask)
{
	if (!mask || mask & ~KNOWN_MASK)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if ((mask & LX_IN_MASK_ADD && mask & LX_IN_MASK_CREATE) || !file_is_inotify(file))
		return -EINVAL;

	const uint32_t walk_flags =
	        (mask & LX_IN_DONT_FOLLOW ? 0 : WALK_FOLLOW) | (mask & LX_IN_ONLYDIR ? WALK_DIRECTORY : 0);
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr, walk_flags, &path));
	TRY(path_permission(task, &path, ACCESS_READ));
	return inotify_watch_add(file, path_inode(&path), mask);
}

long sys_inotify_rm_watch(struct task *task, int fd, int watch)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return file_is_inotify(file) ? inotify_watch_remove(file, watch) : -EINVAL;
}
