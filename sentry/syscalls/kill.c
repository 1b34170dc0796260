/* Sending signals. */
#include "abi/process.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

static struct signal_request plain_request(struct task *task, int32_t number, enum signal_scope scope)
{
	return (struct signal_request){
	        .sender = task,
	        .info = {.number = number, .code = scope == SCOPE_TASK ? LX_SI_TKILL : LX_SI_USER},
	        .names_sender = true,
	};
}

/* Only to itself may a task send what passes for the kernel's word, or for kill's. */
static int check_not_forged(const struct signal_request *request, bool is_to_itself)
{
	const int32_t code = request->info.code;
	return is_to_itself || (code < 0 && code != LX_SI_TKILL) ? 0 : -EPERM;
}

static const struct pid *find_pid(const struct task *task, int32_t number)
{
	return pid_find(task_pid_namespace(task), number);
}

/* A `process_number` of 0 matches any. */
static const struct pid *find_thread(const struct task *task, int32_t process_number, int32_t tid)
{
	const struct task *target = task_find(task, tid);
	if (!target || (process_number && process_id(task, target->process) != process_number))
		return NULL;
	return target->pid;
}

long sys_kill(struct task *task, int32_t id, int32_t number)
{
	const struct signal_request request = plain_request(task, number, SCOPE_PROCESS);
	if (id > 0)
		return signal_request_send(&request, SCOPE_PROCESS, find_pid(task, id));
	if (id == -1)
		return signal_request_send(&request, SCOPE_EVERYONE, NULL);
	if (id == INT32_MIN)
		return -ESRCH;
	return signal_request_send(&request, SCOPE_GROUP,
	                           id ? find_pid(task, -id) : task->process->group->pid);
}

long sys_tkill(struct task *task, int32_t tid, int32_t number)
{
	const struct signal_request request = plain_request(task, number, SCOPE_TASK);
	return tid <= 0 ? -EINVAL : signal_request_send(&request, SCOPE_TASK, find_pid(task, tid));
}

long sys_tgkill(struct task *task, int32_t id, int32_t tid, int32_t number)
{
	if (id <= 0 || tid <= 0)
		return -EINVAL;
	const struct signal_request request = plain_request(task, number, SCOPE_TASK);
	return signal_request_send(&request, SCOPE_TASK, find_thread(task, id, tid));
}

long sys_rt_sigqueueinfo(struct task *task, int32_t id, int32_t number, guest_addr info_addr)
{
	struct signal_request request = {.sender = task};
	TRY(siginfo_copy_in(task, info_addr, &request.info));
	request.info.number = number;
	TRY(check_not_forged(&request, id == task_id(task, task)));
	return signal_request_send(&request, SCOPE_PROCESS, find_pid(task, id));
}

long sys_rt_tgsigqueueinfo(struct task *task, int32_t id, int32_t tid, int32_t number, guest_addr info_addr)
{
	struct signal_request request = {.sender = task};
	TRY(siginfo_copy_in(task, info_addr, &request.info));
	request.info.number = number;
	if (id <= 0 || tid <= 0)
		return -EINVAL;
	TRY(check_not_forged(&request, tid == task_id(task, task)));
	return signal_request_send(&request, SCOPE_TASK, find_thread(task, id, tid));
}

/* An open /proc/PID serves as well as a pidfd. NULL for any other file. */
static const struct pid *pid_named_by(const struct file *file)
{
	if (file->inode->filesystem->operations->magic != LX_PROC_SUPER_MAGIC)
		return pidfd_pid(file);
	const struct synthetic_node *node = CONTAINER_OF(file->inode, struct synthetic_node, inode);
	return node->entry == proc_processes.member ? node->pid : NULL;
}

static enum signal_scope pidfd_scope(const struct file *file, uint32_t flags)
{
	if (flags == LX_PIDFD_SIGNAL_PROCESS_GROUP)
		return SCOPE_GROUP;
	const bool is_thread = flags ? flags == LX_PIDFD_SIGNAL_THREAD : file->flags & LX_PIDFD_THREAD;
	return is_thread ? SCOPE_TASK : SCOPE_PROCESS;
}

long sys_pidfd_send_signal(struct task *task, int32_t fd, int32_t number, guest_addr info_addr,
                           uint32_t flags)
{
	if (flags != 0 && flags != LX_PIDFD_SIGNAL_THREAD && flags != LX_PIDFD_SIGNAL_THREAD_GROUP &&
	    flags != LX_PIDFD_SIGNAL_PROCESS_GROUP)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	const struct pid *pid = pid_named_by(file);
	if (!pid)
		return -EBADF;
	if (pid_number(task, pid) == 0)
		return -EINVAL;

	const enum signal_scope scope = pidfd_scope(file, flags);
	struct signal_request request = plain_request(task, number, scope);
	if (info_addr.value) {
		request.names_sender = false;
		TRY(siginfo_copy_in(task, info_addr, &request.info));
		if (request.info.number != number)
			return -EINVAL;
		TRY(check_not_forged(&request, pid == task->pid && scope != SCOPE_GROUP));
	}
	return signal_request_send(&request, scope, pid);
}
