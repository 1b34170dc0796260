/* Changing the mode, the owners and the times of files. */
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/attributes.h"
#include "syscall-table/handlers.h"

static int resolve_at(struct task *task, int directory_fd, guest_addr path_addr, uint32_t flags,
                      struct path *out)
{
	if (flags & ~(LX_AT_SYMLINK_NOFOLLOW | LX_AT_EMPTY_PATH))
		return -EINVAL;
	return path_resolve_guest(task, directory_fd, path_addr, walk_flags_of_at(flags), out);
}

long sys_fchmodat2(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t mode,
                   uint32_t flags)
{
	OWNED(path) path = {0};
	TRY(resolve_at(task, directory_fd, path_addr, flags, &path));
	return path_change_mode(task, &path, mode);
}

long sys_fchmodat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t mode)
{
	return sys_fchmodat2(task, directory_fd, path_addr, mode, 0);
}

long sys_chmod(struct task *task, guest_addr path_addr, uint32_t mode)
{
	return sys_fchmodat2(task, LX_AT_FDCWD, path_addr, mode, 0);
}

long sys_fchmod(struct task *task, int32_t fd, uint32_t mode)
{
	OWNED(path) path = {0};
	TRY(path_of_fd(task, fd, &path));
	return path_change_mode(task, &path, mode);
}

long sys_fchownat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t user,
                  uint32_t group, uint32_t flags)
{
	OWNED(path) path = {0};
	TRY(resolve_at(task, directory_fd, path_addr, flags, &path));
	return path_change_owner(task, &path, user, group);
}

long sys_chown(struct task *task, guest_addr path_addr, uint32_t user, uint32_t group)
{
	return sys_fchownat(task, LX_AT_FDCWD, path_addr, user, group, 0);
}

long sys_lchown(struct task *task, guest_addr path_addr, uint32_t user, uint32_t group)
{
	return sys_fchownat(task, LX_AT_FDCWD, path_addr, user, group, LX_AT_SYMLINK_NOFOLLOW);
}

long sys_fchown(struct task *task, int32_t fd, uint32_t user, uint32_t group)
{
	OWNED(path) path = {0};
	TRY(path_of_fd(task, fd, &path));
	return path_change_owner(task, &path, user, group);
}

/* `times` is NULL for now. A null path names the descriptor itself. */
static int times_change(struct task *task, int directory_fd, guest_addr path_addr,
                        const struct lx_timespec *times, uint32_t flags)
{
	static const struct lx_timespec now[2] = {{0, LX_UTIME_NOW}, {0, LX_UTIME_NOW}};
	OWNED(path) path = {0};
	if (!path_addr.value && directory_fd != LX_AT_FDCWD)
		TRY(flags ? -EINVAL : path_of_fd(task, directory_fd, &path));
	else
		TRY(resolve_at(task, directory_fd, path_addr, flags, &path));
	return path_change_times(task, &path, times ? times : now);
}

long sys_utimensat(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr times_addr,
                   uint32_t flags)
{
	if (!times_addr.value)
		return times_change(task, directory_fd, path_addr, NULL, flags);
	struct lx_timespec times[2];
	TRY(copy_in(task, times, times_addr, sizeof times));
	if (times[0].nanoseconds == LX_UTIME_OMIT && times[1].nanoseconds == LX_UTIME_OMIT)
		return 0;
	return times_change(task, directory_fd, path_addr, times, flags);
}

long sys_futimesat(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr times_addr)
{
	if (!times_addr.value)
		return times_change(task, directory_fd, path_addr, NULL, 0);
	struct lx_timeval given[2];
	TRY(copy_in(task, given, times_addr, sizeof given));
	struct lx_timespec times[2];
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		if (given[i].microseconds < 0 || given[i].microseconds >= NS_PER_SECOND / NS_PER_US)
			return -EINVAL;
		times[i] = (struct lx_timespec){given[i].seconds, given[i].microseconds * NS_PER_US};
	}
	return times_change(task, directory_fd, path_addr, times, 0);
}

long sys_utimes(struct task *task, guest_addr path_addr, guest_addr times_addr)
{
	return sys_futimesat(task, LX_AT_FDCWD, path_addr, times_addr);
}

long sys_utime(struct task *task, guest_addr path_addr, guest_addr times_addr)
{
	if (!times_addr.value)
		return times_change(task, LX_AT_FDCWD, path_addr, NULL, 0);
	int64_t seconds[2];
	TRY(copy_in(task, seconds, times_addr, sizeof seconds));
	const struct lx_timespec times[2] = {{seconds[0], 0}, {seconds[1], 0}};
	return times_change(task, LX_AT_FDCWD, path_addr, times, 0);
}
