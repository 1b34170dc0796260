#include "sentry/vfs/signaller.h"

#include "base/memory.h"
#include "sentry/fs/inotify/inotify.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/signal/signal.h"

struct file_signaller {
	struct file *file;
	struct pid *owner; /* or NULL */
	int32_t owner_type;
	user_id real_user; /* of whoever set the owner, as is the next */
	user_id effective_user;
	int signal_number;
	int fd;
	struct waiter waiter; /* in the file's queue while O_ASYNC is on */
};

static int signaller_ensure(struct file *file)
{
	if (file->signaller)
		return 0;
	file->signaller = memory_new(struct file_signaller);
	if (!file->signaller)
		return -ENOMEM;
	file->signaller->file = file;
	return 0;
}

void file_signaller_free(struct file *file)
{
	struct file_signaller *signaller = TAKE(file->signaller);
	wait_queue_remove(&signaller->waiter);
	if (signaller->owner)
		pid_unref(signaller->owner);
	memory_free(signaller);
}

static int owner_set(struct task *task, struct file *file, struct pid *owner, int32_t type)
{
	TRY(signaller_ensure(file));
	struct file_signaller *signaller = file->signaller;
	if (owner)
		pid_ref(owner);
	if (signaller->owner)
		pid_unref(signaller->owner);
	signaller->owner = owner;
	signaller->owner_type = type;
	signaller->real_user = task->cred->user.real;
	signaller->effective_user = task->cred->user.effective;
	return 0;
}

int file_set_owner_exactly(struct task *task, struct file *file, struct lx_file_owner owner)
{
	if (owner.type < LX_F_OWNER_TID || owner.type > LX_F_OWNER_PGRP)
		return -EINVAL;
	struct pid *pid = pid_find(task_pid_namespace(task), owner.pid);
	if (owner.pid && !pid)
		return -ESRCH;
	return owner_set(task, file, pid, owner.type);
}

int file_set_owner(struct task *task, struct file *file, int32_t id)
{
	if (id == INT32_MIN)
		return -EINVAL;
	const struct lx_file_owner owner = {id < 0 ? LX_F_OWNER_PGRP : LX_F_OWNER_PID, id < 0 ? -id : id};
	return file_set_owner_exactly(task, file, owner);
}

int file_set_default_owner(struct task *task, struct file *file)
{
	if (file->signaller && file->signaller->owner)
		return 0;
	return owner_set(task, file, task->process->pid, LX_F_OWNER_PID);
}

static bool owner_exists(const struct file_signaller *signaller)
{
	if (!signaller || !signaller->owner)
		return false;
	if (signaller->owner_type == LX_F_OWNER_TID)
		return signaller->owner->task;
	if (signaller->owner_type == LX_F_OWNER_PID)
		return signaller->owner->process;
	return signaller->owner->group;
}

struct lx_file_owner file_get_owner_exactly(const struct task *task, const struct file *file)
{
	const struct file_signaller *signaller = file->signaller;
	return (struct lx_file_owner){.type = signaller ? signaller->owner_type : LX_F_OWNER_TID,
	                              .pid = owner_exists(signaller) ? pid_number(task, signaller->owner)
	                                                             : 0};
}

int32_t file_get_owner(struct task *task, const struct file *file)
{
	const struct lx_file_owner owner = file_get_owner_exactly(task, file);
	return owner.type == LX_F_OWNER_PGRP ? -owner.pid : owner.pid;
}

int file_set_signal(struct file *file, uint32_t number)
{
	if (number > LX_SIGNAL_MAX)
		return -EINVAL;
	TRY(signaller_ensure(file));
	file->signaller->signal_number = number;
	return 0;
}

int file_get_signal(const struct file *file)
{
	return file->signaller ? file->signaller->signal_number : 0;
}

static void signal_target(const struct file_signaller *signaller, struct task *target,
                          const struct lx_siginfo *info)
{
	if (!target)
		return;
	const struct id_set *ids = &target->cred->user;
	if (signaller->effective_user != 0 && signaller->effective_user != ids->saved &&
	    signaller->effective_user != ids->real && signaller->real_user != ids->saved &&
	    signaller->real_user != ids->real)
		return;

	/* A real-time signal that cannot be queued falls back to SIGIO. */
	if (signaller->owner_type == LX_F_OWNER_TID) {
		if (signal_send_task(target, info) < 0)
			signal_task(target, LX_SIGIO);
	} else if (signal_send_process(target->process, info) < 0) {
		signal_process(target->process, LX_SIGIO);
	}
}

static void signal_owner(const struct file_signaller *signaller, const struct lx_siginfo *info)
{
	if (!owner_exists(signaller))
		return;
	if (signaller->owner_type == LX_F_OWNER_TID) {
		signal_target(signaller, signaller->owner->task, info);
	} else if (signaller->owner_type == LX_F_OWNER_PID) {
		signal_target(signaller, signaller->owner->process->leader, info);
	} else {
		struct process *process;
		GROUP_FOR_EACH_PROCESS (process, signaller->owner->group)
			signal_target(signaller, process->leader, info);
	}
}

void file_signal_owner(struct file *file, int fd, int reason)
{
	static const uint32_t bands[] = {
	        [LX_SIGIO_IN] = LX_POLL_READABLE,
	        [LX_SIGIO_OUT] = LX_POLL_WRITABLE | LX_POLLWRBAND,
	        [LX_SIGIO_MSG] = LX_POLL_READABLE | LX_POLLMSG,
	        [LX_SIGIO_ERR] = LX_POLLERR,
	        [LX_SIGIO_PRI] = LX_POLLPRI | LX_POLLRDBAND,
	        [LX_SIGIO_HUP] = LX_POLLHUP | LX_POLLERR,
	};
	struct lx_siginfo info = {.number = LX_SIGIO, .code = LX_SI_KERNEL};
	if (file_get_signal(file)) {
		info.number = file_get_signal(file);
		info.code = reason;
		info.poll.band = bands[reason];
		info.poll.fd = fd;
	}
	signal_owner(file->signaller, &info);
}

void file_signal_urgent(struct file *file)
{
	signal_owner(file->signaller, &(struct lx_siginfo){.number = LX_SIGURG, .code = LX_SI_KERNEL});
}

static void signaller_woken(struct waiter *waiter, uint32_t events)
{
	struct file_signaller *signaller = CONTAINER_OF(waiter, struct file_signaller, waiter);
	struct file *file = signaller->file;
	/* The two ends of a pipe may share a queue. */
	if (!file->readable)
		events &= ~LX_POLL_READABLE;
	if (!file->writable)
		events &= ~LX_POLL_WRITABLE;

	if (events & LX_POLLIN)
		file_signal_owner(file, signaller->fd, LX_SIGIO_IN);
	else if (events & LX_POLLOUT)
		file_signal_owner(file, signaller->fd, LX_SIGIO_OUT);
	else if (events & LX_POLLPRI)
		file_signal_owner(file, signaller->fd, LX_SIGIO_PRI);
	else if (events & LX_POLLHUP)
		file_signal_owner(file, signaller->fd, LX_SIGIO_HUP);
	else if (events & LX_POLLERR)
		file_signal_owner(file, signaller->fd, LX_SIGIO_ERR);
}

/*
 * No file that a signal can wake may be among these, as a signalfd, a pidfd or an epoll instance would be:
 * each signal would send the next.
 */
bool file_has_async(const struct file *file)
{
	const uint32_t mode = file->inode->attributes.mode;
	return file->wait_queue &&
	       (S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode) || file_is_inotify(file));
}

int file_set_async(struct task *task, struct file *file, int fd, bool enabled)
{
	if (!enabled) {
		if (file->signaller)
			wait_queue_remove(&file->signaller->waiter);
		file->flags &= ~LX_O_ASYNC;
		return 0;
	}
	if (!file_has_async(file))
		return 0;

	/* A terminal alone has an owner without F_SETOWN. */
	TRY(S_ISCHR(file->inode->attributes.mode) ? file_set_default_owner(task, file)
	                                          : signaller_ensure(file));
	struct file_signaller *signaller = file->signaller;
	signaller->fd = fd;
	if (!signaller->waiter.queue) {
		signaller->waiter = (struct waiter){.events = WAIT_ANY_EVENT, .callback = signaller_woken};
		wait_queue_add(file->wait_queue, &signaller->waiter);
	}
	file->flags |= LX_O_ASYNC;
	return 0;
}
