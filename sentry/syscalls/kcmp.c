/* Whether two tasks share a resource. The order that it reports says nothing of the Sentry's addresses. */
#include "abi/process.h"
#include "base/host.h"
#include "base/log.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

enum order {
	ORDER_SAME,
	ORDER_BEFORE,
	ORDER_AFTER,
};

/* One to one, since the factor is odd. */
static uint64_t disguise(const void *resource)
{
	uint64_t *keys = kernel.comparison_keys;
	if (keys[1] == 0) {
		host_random(keys, sizeof kernel.comparison_keys);
		keys[1] |= 1;
	}
	return ((uintptr_t)resource ^ keys[0]) * keys[1];
}

static enum order compare(const void *first, const void *second)
{
	if (first == second)
		return ORDER_SAME;
	return disguise(first) < disguise(second) ? ORDER_BEFORE : ORDER_AFTER;
}

static const struct file *file_of(const struct task *task, uint64_t fd)
{
	return task->fds && fd <= INT32_MAX ? fd_table_peek(task->fds, fd) : NULL;
}

static long compare_files(const struct file *first, const struct file *second)
{
	return first && second ? (long)compare(first, second) : -EBADF;
}

long sys_kcmp(struct task *task, int32_t first_id, int32_t second_id, int32_t kind, uint64_t first_fd,
              uint64_t second_fd)
{
	const struct task *first = task_find(task, first_id);
	const struct task *second = task_find(task, second_id);
	if (!first || !second)
		return -ESRCH;
	if (!task_may_inspect(task, first, INSPECT_BY_REAL_IDS) ||
	    !task_may_inspect(task, second, INSPECT_BY_REAL_IDS))
		return -EPERM;

	switch (kind) {
	case LX_KCMP_FILE:
		return compare_files(file_of(first, first_fd), file_of(second, second_fd));
	case LX_KCMP_VM:
		return compare(first->mm, second->mm);
	case LX_KCMP_FILES:
		return compare(first->fds, second->fds);
	case LX_KCMP_FS:
		return compare(first->fs, second->fs);
	case LX_KCMP_SIGHAND:
		return compare(first->process->signals.actions, second->process->signals.actions);
	case LX_KCMP_SYSVSEM:
		return compare(first->process->sem_undo, second->process->sem_undo);
	case LX_KCMP_IO:
		/* No task has an I/O context, and Linux counts two that have none as the same. */
		return ORDER_SAME;
	case LX_KCMP_EPOLL_TFD:
		LOG_UNSUPPORTED("KCMP_EPOLL_TFD");
		return -EOPNOTSUPP;
	default:
		return -EINVAL;
	}
}
