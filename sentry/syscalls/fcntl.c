/* fcntl, ioctl and flock: the commands that every file has. The rest go to the file's operations. */
#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/lease.h"
#include "sentry/vfs/lock.h"
#include "sentry/vfs/signaller.h"
#include "syscall-table/handlers.h"

#define SETTABLE_FLAGS (LX_O_APPEND | LX_O_NONBLOCK | LX_O_DIRECT | LX_O_NOATIME)

static long duplicate_from(struct task *task, struct file *file, uint32_t lowest, bool close_on_exec)
{
	if (lowest >= task_limit(task, LX_RLIMIT_NOFILE))
		return -EINVAL;
	OWNED(fd_slot) slot = {0};
	TRY(fd_reserve_from(task, lowest, &slot));
	return fd_install(&slot, file_ref(file), close_on_exec);
}

static int status_flags_set(struct task *task, int fd, struct file *file, uint32_t flags)
{
	const struct inode_attributes *attributes = &file->inode->attributes;
	if ((flags & ~file->flags & LX_O_NOATIME) && !cred_owns_file(task->cred, attributes->user))
		return -EPERM;
	if ((flags & LX_O_DIRECT) && !S_ISREG(attributes->mode) && !S_ISFIFO(attributes->mode))
		return -EINVAL;
	if ((flags ^ file->flags) & LX_O_ASYNC)
		TRY(file_set_async(task, file, fd, flags & LX_O_ASYNC));
	file->flags = (file->flags & ~SETTABLE_FLAGS) | (flags & SETTABLE_FLAGS);
	return 0;
}

static long fcntl_lock(struct task *task, int fd, struct file *file, uint32_t command, guest_addr range_addr)
{
	struct lx_flock range;
	TRY(copy_in(task, &range, range_addr, sizeof range));
	const bool by_file = command >= LX_F_OFD_GETLK;
	if (command != LX_F_GETLK && command != LX_F_OFD_GETLK)
		return lock_set_range(task, fd, file, &range, by_file,
		                      command == LX_F_SETLKW || command == LX_F_OFD_SETLKW);
	TRY(lock_test_range(task, file, &range, by_file));
	return copy_out(task, range_addr, &range, sizeof range);
}

static long fcntl_owner(struct task *task, struct file *file, uint32_t command, guest_addr owner_addr)
{
	struct lx_file_owner owner = file_get_owner_exactly(task, file);
	if (command == LX_F_GETOWN_EX)
		return copy_out(task, owner_addr, &owner, sizeof owner);
	TRY(copy_in(task, &owner, owner_addr, sizeof owner));
	return file_set_owner_exactly(task, file, owner);
}

/* A process group's negated id must not be taken for a request to restart the call, which would never end. */
static long owner_as_result(int32_t id)
{
	return id <= -ERESTARTSYS && id >= -ERESTART_RESTARTBLOCK ? -EOVERFLOW : id;
}

static long fcntl_of_kind(struct task *task, struct file *file, uint32_t command, uint64_t argument)
{
	const long result =
	        file->operations->fcntl ? file->operations->fcntl(task, file, command, argument) : -ENOTTY;
	if (result != -ENOTTY)
		return result;
	if (command == LX_F_SETPIPE_SZ || command == LX_F_GETPIPE_SZ)
		return -EBADF;
	if (command != LX_F_ADD_SEALS && command != LX_F_GET_SEALS)
		LOG_UNSUPPORTED("fcntl command %u", command);
	return -EINVAL;
}

/* The commands that a descriptor opened with O_PATH does not have. */
static long fcntl_of_open_file(struct task *task, int fd, struct file *file, uint32_t command,
                               uint64_t argument)
{
	switch (command) {
	case LX_F_SETFL:
		return status_flags_set(task, fd, file, argument);
	case LX_F_GETLK:
	case LX_F_SETLK:
	case LX_F_SETLKW:
	case LX_F_OFD_GETLK:
	case LX_F_OFD_SETLK:
	case LX_F_OFD_SETLKW:
		return fcntl_lock(task, fd, file, command, GUEST_ADDR(argument));
	case LX_F_SETOWN:
		return file_set_owner(task, file, (int32_t)argument);
	case LX_F_GETOWN:
		return owner_as_result(file_get_owner(task, file));
	case LX_F_SETOWN_EX:
	case LX_F_GETOWN_EX:
		return fcntl_owner(task, file, command, GUEST_ADDR(argument));
	case LX_F_SETSIG:
		return file_set_signal(file, argument);
	case LX_F_GETSIG:
		return file_get_signal(file);
	case LX_F_SETLEASE:
		return lease_set(task, fd, file, (int32_t)argument);
	case LX_F_GETLEASE:
		return lease_get(file);
	case LX_F_NOTIFY:
		return directory_signal_set(task, fd, file, argument);
	default:
		return fcntl_of_kind(task, file, command, argument);
	}
}

long sys_fcntl(struct task *task, int32_t fd, uint32_t command, uint64_t argument)
{
	OWNED(file) *file = NULL;
	TRY(fd_get_any(task, fd, &file));
	switch (command) {
	case LX_F_DUPFD:
	case LX_F_DUPFD_CLOEXEC:
		return duplicate_from(task, file, argument, command == LX_F_DUPFD_CLOEXEC);
	case LX_F_DUPFD_QUERY: {
		const struct file *other = fd_table_peek(task->fds, (int32_t)argument);
		return other ? other == file : -EBADF;
	}
	case LX_F_CREATED_QUERY:
		return file->created;
	case LX_F_GETFD:
		return fd_is_close_on_exec(task->fds, fd) ? LX_FD_CLOEXEC : 0;
	case LX_F_SETFD:
		fd_set_close_on_exec(task->fds, fd, argument & LX_FD_CLOEXEC);
		return 0;
	case LX_F_GETFL:
		return file->flags;
	default:
		return file->flags & LX_O_PATH ? -EBADF
		                               : fcntl_of_open_file(task, fd, file, command, argument);
	}
}

static long ioctl_set_flag(struct task *task, int fd, struct file *file, uint32_t flag, guest_addr argument)
{
	int32_t enabled;
	TRY(copy_in(task, &enabled, argument, sizeof enabled));
	if (flag == LX_O_ASYNC && enabled && !file_has_async(file))
		return -ENOTTY;
	return status_flags_set(task, fd, file, enabled ? file->flags | flag : file->flags & ~flag);
}

static long ioctl_size(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	const struct inode_attributes *attributes = &file->inode->attributes;
	TRY(inode_refresh(file->inode));
	if (command == LX_FIOQSIZE) {
		const int64_t bytes = (uint64_t)attributes->blocks * 512;
		return copy_out(task, argument, &bytes, sizeof bytes);
	}
	const int32_t unread = attributes->size - TRY(file_seek(file, 0, LX_SEEK_CUR));
	return copy_out(task, argument, &unread, sizeof unread);
}

long sys_ioctl(struct task *task, int32_t fd, uint32_t command, guest_addr argument)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	const uint32_t mode = file->inode->attributes.mode;
	switch (command) {
	case LX_FIOCLEX:
	case LX_FIONCLEX:
		fd_set_close_on_exec(task->fds, fd, command == LX_FIOCLEX);
		return 0;
	case LX_FIONBIO:
		return ioctl_set_flag(task, fd, file, LX_O_NONBLOCK, argument);
	case LX_FIOASYNC:
		return ioctl_set_flag(task, fd, file, LX_O_ASYNC, argument);
	case LX_FIGETBSZ:
		return copy_out(task, argument, &(int32_t){LX_PAGE_SIZE}, sizeof(int32_t));
	case LX_FICLONE:
	case LX_FICLONERANGE:
	case LX_FS_IOC_FIEMAP:
		return -EOPNOTSUPP;
	case LX_FIOQSIZE:
		return S_ISREG(mode) || S_ISDIR(mode) ? ioctl_size(task, file, command, argument) : -ENOTTY;
	default:
		if (command == LX_FIONREAD && S_ISREG(mode) && file_takes_offsets(file))
			return ioctl_size(task, file, command, argument);
		return file->operations->ioctl ? file->operations->ioctl(task, file, command, argument)
		                               : -ENOTTY;
	}
}

long sys_flock(struct task *task, int32_t fd, uint32_t operation)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return lock_whole_file(task, file, operation);
}
