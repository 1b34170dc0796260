#include "sentry/kernel/pidfd.h"

#include "abi/process.h"
#include "base/log.h"
#include "base/text.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/namespace/file.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/file.h"

static void pidfd_release(struct file *file)
{
	pid_unref(file->data);
}

static uint32_t pidfd_poll(struct file *file)
{
	const struct task *task = ((const struct pid *)file->data)->task;
	if (!task)
		return LX_POLL_READABLE | LX_POLLHUP;
	const bool has_exited =
	        file->flags & LX_PIDFD_THREAD ? task->life == TASK_ZOMBIE : process_is_zombie(task->process);
	return has_exited ? LX_POLL_READABLE : 0;
}

/* NULL for a command that names no kind of namespace that we have. */
static struct namespace *namespace_for_command(const struct task *target, uint32_t command)
{
	switch (command) {
	case LX_PIDFD_GET_IPC_NAMESPACE:
		return task_namespace(target, NAMESPACE_IPC);
	case LX_PIDFD_GET_MNT_NAMESPACE:
		return task_namespace(target, NAMESPACE_MOUNT);
	case LX_PIDFD_GET_NET_NAMESPACE:
		return task_namespace(target, NAMESPACE_NET);
	case LX_PIDFD_GET_PID_NAMESPACE:
		return task_namespace(target, NAMESPACE_PID);
	case LX_PIDFD_GET_PID_FOR_CHILDREN_NAMESPACE:
		return &target->namespaces->pid_for_children->namespace;
	case LX_PIDFD_GET_USER_NAMESPACE:
		return task_namespace(target, NAMESPACE_USER);
	case LX_PIDFD_GET_UTS_NAMESPACE:
		return task_namespace(target, NAMESPACE_UTS);
	default:
		return NULL;
	}
}

static long pidfd_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	if (command < LX_PIDFD_GET_CGROUP_NAMESPACE || command > LX_PIDFD_GET_UTS_NAMESPACE)
		return -ENOTTY;
	if (argument.value)
		return -EINVAL;
	const struct task *target = ((const struct pid *)file->data)->task;
	if (!target || !target->namespaces)
		return -ESRCH;
	if (!task_may_inspect(task, target, INSPECT_BY_FILESYSTEM_IDS))
		return -EACCES;
	struct namespace *namespace = namespace_for_command(target, command);
	if (namespace)
		return namespace_open_fd(task, namespace);
	LOG_UNSUPPORTED("the cgroup or time namespace of a pidfd");
	return -EOPNOTSUPP;
}

static void pidfd_describe(struct file *file, struct text *out)
{
	const struct pid *pid = file->data;
	const struct pid_namespace *namespace = task_pid_namespace(task_current());
	const int32_t number = pid->task ? pid_number_in(namespace, pid) : -1;
	text_printf(out, "Pid:\t%d\nNSpid:\t%d", number, number);
	for (uint32_t depth = namespace->depth + 1; number > 0 && depth <= pid->depth; depth++)
		text_printf(out, "\t%d", pid->numbers[depth].value);
	text_printf(out, "\n");
}

static const struct file_operations pidfd_operations = {
        .release = pidfd_release,
        .poll = pidfd_poll,
        .ioctl = pidfd_ioctl,
        .describe = pidfd_describe,
};

int pidfd_new(struct task *task, struct pid *pid, uint32_t flags, struct file **out)
{
	struct file *file = NULL;
	TRY(file_new_anonymous(task, "[pidfd]", &pidfd_operations, LX_O_RDWR | flags, pid, &file));
	file->flags |= flags;
	file->wait_queue = &pid_ref(pid)->exits;
	*out = file;
	return 0;
}

struct pid *pidfd_pid(const struct file *file)
{
	return file->operations == &pidfd_operations ? file->data : NULL;
}
