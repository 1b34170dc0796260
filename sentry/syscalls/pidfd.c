/* Descriptors for processes. */
#include "sentry/kernel/pidfd.h"

#include "abi/process.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

long sys_pidfd_open(struct task *task, int32_t id, uint32_t flags)
{
	if (id <= 0 || (flags & ~(LX_PIDFD_NONBLOCK | LX_PIDFD_THREAD)))
		return -EINVAL;
	struct pid *pid = pid_find(task_pid_namespace(task), id);
	if (!pid)
		return -ESRCH;
	if (!pid->task || (!pid->process && !(flags & LX_PIDFD_THREAD)))
		return -EINVAL;

	OWNED(file) *file = NULL;
	TRY(pidfd_new(task, pid, flags, &file));
	return fd_add(task, file, true);
}

long sys_pidfd_getfd(struct task *task, int32_t fd, int32_t target_fd, uint32_t flags)
{
	if (flags)
		return -EINVAL;
	OWNED(file) *pidfd = NULL;
	TRY(fd_get(task, fd, &pidfd));
	const struct pid *pid = pidfd_pid(pidfd);
	if (!pid)
		return -EBADF;
	if (!pid->task)
		return -ESRCH;
	if (!task_may_inspect(task, pid->task, INSPECT_BY_REAL_IDS))
		return -EPERM;
	if (!pid->task->fds)
		return -ESRCH;
	struct file *file = fd_table_peek(pid->task->fds, target_fd);
	return file ? fd_add(task, file, true) : -EBADF;
}
