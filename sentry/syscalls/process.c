/* Making, replacing and ending processes, and their ids. */
#include "sentry/kernel/clone.h"
#include "sentry/kernel/exec.h"
#include "sentry/kernel/session.h"
#include "sentry/loader/loader.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/path.h"
#include "syscall-table/handlers.h"

#define CLONE3_FLAGS (UINT32_MAX | LX_CLONE_CLEAR_SIGHAND | LX_CLONE_INTO_CGROUP)

long sys_fork(struct task *task)
{
	return task_clone(task, &(struct clone_request){.exit_signal = LX_SIGCHLD});
}

long sys_vfork(struct task *task)
{
	const struct clone_request request = {.flags = LX_CLONE_VM | LX_CLONE_VFORK,
	                                      .exit_signal = LX_SIGCHLD};
	return task_clone(task, &request);
}

long sys_clone(struct task *task, uint32_t flags, guest_addr stack, guest_addr parent_tid_addr,
               guest_addr child_tid_addr, uint64_t thread_pointer)
{
	/* One address would have to take both. */
	if ((flags & LX_CLONE_PIDFD) && (flags & LX_CLONE_PARENT_SETTID))
		return -EINVAL;
	const struct clone_request request = {
	        .flags = flags & ~LX_CLONE_SIGNAL_MASK,
	        .exit_signal = flags & LX_CLONE_SIGNAL_MASK,
	        .stack = stack,
	        .thread_pointer = thread_pointer,
	        .parent_tid_addr = parent_tid_addr,
	        .child_tid_addr = child_tid_addr,
	        .pidfd_addr = parent_tid_addr,
	};
	return task_clone(task, &request);
}

static bool clone_args_are_valid(const struct lx_clone_args *args)
{
	const uint64_t flags = args->flags;
	const uint64_t reserved = LX_CLONE_DETACHED | (LX_CLONE_SIGNAL_MASK & ~LX_CLONE_NEWTIME);
	if ((flags & ~CLONE3_FLAGS) || (flags & reserved) || args->exit_signal > LX_SIGNAL_MAX)
		return false;
	if ((flags & (LX_CLONE_THREAD | LX_CLONE_PARENT)) && args->exit_signal)
		return false;
	if ((flags & LX_CLONE_PIDFD) && (flags & LX_CLONE_PARENT_SETTID) &&
	    args->pidfd.value == args->parent_tid.value)
		return false;
	if (args->set_tid_size > PID_NAMESPACE_MAX_DEPTH || !args->set_tid.value != !args->set_tid_size)
		return false;
	return !args->stack.value == !args->stack_size &&
	       user_range_check(args->stack, args->stack_size) == 0;
}

long sys_clone3(struct task *task, guest_addr args_addr, uint64_t size)
{
	if (size < LX_CLONE_ARGS_MIN_BYTES)
		return -EINVAL;
	struct lx_clone_args args;
	TRY(copy_in_extensible(task, &args, sizeof args, args_addr, size));
	if (!clone_args_are_valid(&args))
		return -EINVAL;

	struct clone_request request = {
	        .flags = args.flags,
	        .exit_signal = args.exit_signal,
	        .stack = GUEST_OFFSET(args.stack, args.stack_size),
	        .thread_pointer = args.tls,
	        .parent_tid_addr = args.parent_tid,
	        .child_tid_addr = args.child_tid,
	        .pidfd_addr = args.pidfd,
	        .wanted_id_count = args.set_tid_size,
	};
	TRY(copy_in(task, request.wanted_ids, args.set_tid,
	            args.set_tid_size * sizeof request.wanted_ids[0]));
	return task_clone(task, &request);
}

long sys_execveat(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr argv_addr,
                  guest_addr envp_addr, uint32_t flags)
{
	char path[LX_PATH_MAX];
	TRY(path_copy_in(task, path, path_addr));
	OWNED(program) *program = NULL;
	TRY(program_open(task, directory_fd, path, argv_addr, envp_addr, flags, &program));
	return task_execute_program(task, program);
}

long sys_execve(struct task *task, guest_addr path_addr, guest_addr argv_addr, guest_addr envp_addr)
{
	return sys_execveat(task, LX_AT_FDCWD, path_addr, argv_addr, envp_addr, 0);
}

long sys_exit(struct task *task, int32_t code)
{
	task_kill(task, LX_STATUS_EXITED(code));
	return 0;
}

long sys_exit_group(struct task *task, int32_t code)
{
	process_kill(task->process, LX_STATUS_EXITED(code));
	return 0;
}

long sys_set_tid_address(struct task *task, guest_addr tid_addr)
{
	task->clear_tid_addr = tid_addr;
	return task_id(task, task);
}

long sys_gettid(struct task *task)
{
	return task_id(task, task);
}

long sys_getpid(struct task *task)
{
	return process_id(task, task->process);
}

long sys_getppid(struct task *task)
{
	return process_id(task, task->process->parent);
}

static const struct process_group *group_of(const struct task *task, int32_t id)
{
	const struct task *target = id ? task_find(task, id) : task;
	return target ? target->process->group : NULL;
}

long sys_getpgid(struct task *task, int32_t id)
{
	const struct process_group *group = group_of(task, id);
	return group ? pid_number(task, group->pid) : -ESRCH;
}

long sys_getpgrp(struct task *task)
{
	return sys_getpgid(task, 0);
}

long sys_getsid(struct task *task, int32_t id)
{
	const struct process_group *group = group_of(task, id);
	return group ? pid_number(task, group->session->pid) : -ESRCH;
}

long sys_setpgid(struct task *task, int32_t id, int32_t group_number)
{
	return process_set_group(task, id, group_number);
}

long sys_setsid(struct task *task)
{
	TRY(process_found_session(task->process));
	return process_id(task, task->process);
}
