/* Opening, duplicating and closing descriptors. */
#include "sentry/vfs/open.h"

#include "base/math.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

/* The descriptor is reserved first, so that EMFILE never leaves a new file behind. */
static long open_and_install(struct task *task, int directory_fd, guest_addr path_addr,
                             const struct lx_open_how *how)
{
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, path_addr));
	OWNED(fd_slot) slot = {0};
	TRY(fd_reserve(task, &slot));
	OWNED(file) *file = NULL;
	TRY(path_open_how(task, directory_fd, name, how, &file));
	return fd_install(&slot, TAKE(file), how->flags & LX_O_CLOEXEC);
}

long sys_openat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t flags, uint32_t mode)
{
	const struct lx_open_how how = open_how_of(flags, mode);
	return open_and_install(task, directory_fd, path_addr, &how);
}

long sys_open(struct task *task, guest_addr path_addr, uint32_t flags, uint32_t mode)
{
	return sys_openat(task, LX_AT_FDCWD, path_addr, flags, mode);
}

long sys_creat(struct task *task, guest_addr path_addr, uint32_t mode)
{
	return sys_openat(task, LX_AT_FDCWD, path_addr, LX_O_CREAT | LX_O_WRONLY | LX_O_TRUNC, mode);
}

long sys_openat2(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr how_addr,
                 uint64_t size)
{
	struct lx_open_how how;
	if (size < sizeof how)
		return -EINVAL;
	TRY(copy_in_extensible(task, &how, sizeof how, how_addr, size));
	return open_and_install(task, directory_fd, path_addr, &how);
}

long sys_close(struct task *task, int32_t fd)
{
	OWNED(file) *file = NULL;
	TRY(fd_get_any(task, fd, &file));
	TRY(fd_close(task->fds, fd));
	const int result = file->operations->flush ? file->operations->flush(file) : 0;
	/* The descriptor is gone, so the call must not be restarted. */
	return result == -ERESTARTSYS ? -EINTR : result;
}

long sys_close_range(struct task *task, uint32_t first, uint32_t last, uint32_t flags)
{
	if ((flags & ~(LX_CLOSE_RANGE_UNSHARE | LX_CLOSE_RANGE_CLOEXEC)) || first > last)
		return -EINVAL;
	if (flags & LX_CLOSE_RANGE_UNSHARE)
		TRY(fd_table_unshare(task));

	struct fd_table *table = task->fds;
	for (int fd = fd_table_next(table, MIN(first, INT32_MAX)); fd >= 0 && (uint32_t)fd <= last;
	     fd = fd_table_next(table, fd + 1)) {
		if (flags & LX_CLOSE_RANGE_CLOEXEC)
			fd_set_close_on_exec(table, fd, true);
		else
			TRY(fd_close(table, fd));
	}
	return 0;
}

long sys_dup(struct task *task, int32_t fd)
{
	struct file *file = fd_table_peek(task->fds, fd);
	return file ? fd_add(task, file, false) : -EBADF;
}

long sys_dup3(struct task *task, int32_t old_fd, int32_t new_fd, uint32_t flags)
{
	if ((flags & ~LX_O_CLOEXEC) || old_fd == new_fd)
		return -EINVAL;
	struct file *file = fd_table_peek(task->fds, old_fd);
	if (!file || (uint32_t)new_fd >= task_limit(task, LX_RLIMIT_NOFILE))
		return -EBADF;
	TRY(fd_table_set(task->fds, new_fd, file, flags & LX_O_CLOEXEC));
	return new_fd;
}

long sys_dup2(struct task *task, int32_t old_fd, int32_t new_fd)
{
	if (old_fd == new_fd)
		return fd_table_peek(task->fds, old_fd) ? new_fd : -EBADF;
	return sys_dup3(task, old_fd, new_fd, 0);
}
