#include "sentry/namespace/file.h"

#include <inttypes.h>

#include "abi/system.h"
#include "base/memory.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"

#define NAMESPACE_FILE_MODE (S_IFREG | 0444)

struct namespace_inode {
	struct inode inode;
	struct namespace *namespace;
};

/* No one learns of a user namespace above their own. */
static long open_owner(struct task *task, const struct namespace *namespace)
{
	if (!namespace->owner || !user_namespace_is_within(namespace->owner, task->cred->user_namespace))
		return -EPERM;
	return namespace_open_fd(task, &namespace->owner->namespace);
}

static long open_parent(struct task *task, struct namespace *namespace)
{
	if (namespace->kind == NAMESPACE_USER)
		return open_owner(task, namespace);
	if (namespace->kind != NAMESPACE_PID)
		return -EINVAL;
	struct pid_namespace *parent = ((struct pid_namespace *)namespace)->parent;
	if (!parent || !pid_namespace_contains(task_pid_namespace(task), parent))
		return -EPERM;
	return namespace_open_fd(task, &parent->namespace);
}

static long translate_pid(struct task *task, struct namespace *namespace, uint32_t command, int32_t number)
{
	if (namespace->kind != NAMESPACE_PID)
		return -EINVAL;
	struct pid_namespace *theirs = (struct pid_namespace *)namespace;
	struct pid_namespace *ours = task_pid_namespace(task);
	const bool from_theirs = command == LX_NS_GET_PID_FROM_PIDNS || command == LX_NS_GET_TGID_FROM_PIDNS;
	const struct pid *pid = pid_find(from_theirs ? theirs : ours, number);
	if (!pid || !pid->task)
		return -ESRCH;
	if (command == LX_NS_GET_TGID_FROM_PIDNS || command == LX_NS_GET_TGID_IN_PIDNS)
		pid = pid->task->process->pid;
	const int32_t translated = pid_number_in(from_theirs ? ours : theirs, pid);
	return translated ? translated : -ESRCH;
}

static long namespace_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	struct namespace *namespace = file->data;
	switch (command) {
	case LX_NS_GET_USERNS:
		return open_owner(task, namespace);
	case LX_NS_GET_PARENT:
		return open_parent(task, namespace);
	case LX_NS_GET_NSTYPE:
		return namespace_kind_flag(namespace->kind);
	case LX_NS_GET_OWNER_UID: {
		if (namespace->kind != NAMESPACE_USER)
			return -EINVAL;
		const uint32_t creator =
		        cred_show_user(task->cred, ((struct user_namespace *)namespace)->creator);
		return copy_out(task, argument, &creator, sizeof creator);
	}
	case LX_NS_GET_MNTNS_ID:
		if (namespace->kind != NAMESPACE_MOUNT)
			return -EINVAL;
		return copy_out(task, argument, &namespace->inode_number, sizeof namespace->inode_number);
	case LX_NS_GET_PID_FROM_PIDNS:
	case LX_NS_GET_TGID_FROM_PIDNS:
	case LX_NS_GET_PID_IN_PIDNS:
	case LX_NS_GET_TGID_IN_PIDNS:
		return translate_pid(task, namespace, command, (int32_t)argument.value);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations namespace_file_operations = {.ioctl = namespace_ioctl};

static void namespace_inode_release(struct inode *inode)
{
	struct namespace_inode *own = CONTAINER_OF(inode, struct namespace_inode, inode);
	namespace_unref(own->namespace);
	memory_free(own);
}

static int namespace_inode_open(struct inode *inode, struct file *file)
{
	if (file->writable)
		return -EPERM;
	file->operations = &namespace_file_operations;
	file->data = CONTAINER_OF(inode, struct namespace_inode, inode)->namespace;
	return 0;
}

static const struct inode_operations namespace_inode_operations = {
        .release = namespace_inode_release,
        .open = namespace_inode_open,
};

static int namespace_inode_new(struct task *task, struct namespace *namespace, struct inode **out)
{
	OWNED(inode) *model = NULL;
	TRY(inode_new_unnamed(task, NAMESPACE_FILE_MODE, &model));
	struct namespace_inode *own = memory_new(struct namespace_inode);
	if (!own)
		return -ENOMEM;
	inode_init(&own->inode, model->filesystem, &namespace_inode_operations);
	inode_apply_creation(&own->inode, &(struct inode_creation){.mode = NAMESPACE_FILE_MODE});
	own->inode.attributes.number = namespace->inode_number;
	own->namespace = namespace_ref(namespace);
	*out = &own->inode;
	return 0;
}

static int namespace_file_new(struct task *task, struct namespace *namespace, struct file **out)
{
	OWNED(inode) *inode = NULL;
	TRY(namespace_inode_new(task, namespace, &inode));
	OWNED(text) label = {0};
	text_printf(&label, "%s:[%" PRIu64 "]", namespace_kind_name(namespace->kind),
	            namespace->inode_number);
	TRY(text_status(&label));
	return file_new_unnamed(task, inode, text_string(&label), &namespace_file_operations, LX_O_RDONLY,
	                        namespace, out);
}

int namespace_path(struct task *task, struct namespace *namespace, struct path *out)
{
	OWNED(file) *file = NULL;
	TRY(namespace_file_new(task, namespace, &file));
	*out = path_ref(&file->path);
	return 0;
}

int namespace_open_fd(struct task *task, struct namespace *namespace)
{
	OWNED(file) *file = NULL;
	TRY(namespace_file_new(task, namespace, &file));
	return fd_add(task, file, true);
}

struct namespace *namespace_of_file(const struct file *file)
{
	return file->operations == &namespace_file_operations ? file->data : NULL;
}
