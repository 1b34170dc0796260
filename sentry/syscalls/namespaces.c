/* Leaving and entering namespaces. Each call prepares all that it changes, and then commits it at once. */
#include "base/log.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/mm.h"
#include "sentry/namespace/file.h"
#include "sentry/namespace/set.h"
#include "sentry/security/transition.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"
#include "syscall-table/handlers.h"

#define NAMESPACE_FLAGS (NAMESPACE_SET_FLAGS | LX_CLONE_NEWUSER)
#define UNSHARE_FLAGS                                                                                        \
	(NAMESPACE_FLAGS | LX_CLONE_THREAD | LX_CLONE_SIGHAND | LX_CLONE_VM | LX_CLONE_FS | LX_CLONE_FILES | \
	 LX_CLONE_SYSVSEM)

/* What the task is to have. */
struct move {
	struct cred *cred;
	struct namespace_set *namespaces;
	struct fs_context *fs; /* NULL to keep its own */
};

static void move_cleanup(struct move *move)
{
	cred_cleanup(&move->cred);
	namespace_set_cleanup(&move->namespaces);
	fs_context_cleanup(&move->fs);
}

static void move_commit(struct task *task, struct move *move)
{
	if (move->namespaces->ipc != task->namespaces->ipc)
		sem_undo_release(task->process);
	if (move->fs) {
		fs_context_unref(task->fs);
		task->fs = TAKE(move->fs);
	}
	struct namespace_set *old = task->namespaces;
	task->namespaces = TAKE(move->namespaces);
	namespace_set_unref(old);
	cred_commit(task, move->cred);
}

static bool memory_is_shared(const struct task *task)
{
	struct pid *pid;
	PID_FOR_EACH (pid, task->pid->numbers[0].namespace) {
		if (pid->task && pid->task != task && pid->task->mm == task->mm)
			return true;
	}
	return false;
}

/* Threads, handlers and memory cannot be unshared: asking succeeds only if they are not shared. */
static int check_alone(const struct task *task, uint64_t flags)
{
	const uint64_t needs_own_handlers = LX_CLONE_SIGHAND | LX_CLONE_VM;
	if ((flags & (needs_own_handlers | LX_CLONE_THREAD | LX_CLONE_NEWUSER)) &&
	    task->process->task_count > 1)
		return -EINVAL;
	if ((flags & needs_own_handlers) && task->process->signals.actions->references > 1)
		return -EINVAL;
	return (flags & LX_CLONE_VM) && memory_is_shared(task) ? -EINVAL : 0;
}

long sys_unshare(struct task *task, uint64_t flags)
{
	if (flags & (LX_CLONE_NEWCGROUP | LX_CLONE_NEWTIME))
		LOG_UNSUPPORTED("unshare of a cgroup or time namespace");
	if (flags & ~UNSHARE_FLAGS)
		return -EINVAL;
	TRY(check_alone(task, flags));

	OWNED(move) move = {0};
	TRY(cred_for_clone(task, flags, &move.cred));
	if (flags & (LX_CLONE_FS | LX_CLONE_NEWNS | LX_CLONE_NEWUSER))
		TRY(fs_context_copy(task->fs, &move.fs));
	TRY(namespace_set_for_clone(task, flags, move.cred, move.fs, &move.namespaces));
	if (flags & LX_CLONE_FILES)
		TRY(fd_table_unshare(task));

	if (flags & LX_CLONE_SYSVSEM)
		sem_undo_release(task->process);
	move_commit(task, &move);
	return 0;
}

static int enter_user_namespace(const struct task *task, struct move *move, struct user_namespace *namespace)
{
	if (namespace == task->cred->user_namespace || task->process->task_count > 1 ||
	    task->fs->references > 1)
		return -EINVAL;
	if (!cred_capable_in(task->cred, namespace, LX_CAP_SYS_ADMIN))
		return -EPERM;
	struct cred *cred;
	TRY(cred_enter_namespace(task->cred, namespace, &cred));
	cred_unref(move->cred);
	move->cred = cred;
	return 0;
}

static int enter_mount_namespace(const struct task *task, struct move *move,
                                 struct mount_namespace *namespace)
{
	if (!cred_capable_in(task->cred, move->cred->user_namespace, LX_CAP_SYS_CHROOT))
		return -EPERM;
	if (task->fs->references > 1)
		return -EINVAL;
	TRY(fs_context_copy(task->fs, &move->fs));
	mount_namespace_enter(namespace, move->fs);
	return 0;
}

static int enter(const struct task *task, struct move *move, struct namespace *namespace)
{
	if (namespace->kind == NAMESPACE_USER)
		return enter_user_namespace(task, move, (struct user_namespace *)namespace);
	if (!cred_capable_in(task->cred, namespace->owner, LX_CAP_SYS_ADMIN) ||
	    !cred_capable_in(task->cred, move->cred->user_namespace, LX_CAP_SYS_ADMIN))
		return -EPERM;

	if (namespace->kind == NAMESPACE_MOUNT)
		TRY(enter_mount_namespace(task, move, (struct mount_namespace *)namespace));
	if (namespace->kind == NAMESPACE_PID &&
	    !pid_namespace_contains(task_pid_namespace(task), (struct pid_namespace *)namespace))
		return -EINVAL;
	namespace_set_put(move->namespaces, namespace);
	return 0;
}

static int enter_those_of(const struct task *task, struct move *move, const struct task *target,
                          uint32_t flags)
{
	if (flags == 0 || (flags & ~NAMESPACE_FLAGS))
		return -EINVAL;
	if (!target || !target->namespaces)
		return -ESRCH;
	if (!task_may_inspect(task, target, INSPECT_BY_REAL_IDS))
		return -EPERM;
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++)
		if (flags & namespace_kind_flag(kind))
			TRY(enter(task, move, task_namespace(target, kind)));
	return 0;
}

long sys_setns(struct task *task, int32_t fd, uint32_t flags)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	OWNED(move) move = {.cred = cred_ref(task->cred)};
	TRY(namespace_set_copy(task->namespaces, &move.namespaces));

	struct namespace *namespace = namespace_of_file(file);
	const struct pid *pid = pidfd_pid(file);
	if (pid)
		TRY(enter_those_of(task, &move, pid->task, flags));
	else if (namespace && (flags == 0 || flags == namespace_kind_flag(namespace->kind)))
		TRY(enter(task, &move, namespace));
	else
		return -EINVAL;
	move_commit(task, &move);
	return 0;
}
