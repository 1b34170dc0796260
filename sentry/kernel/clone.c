#include "sentry/kernel/clone.h"

#include "base/log.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/job_control.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/kernel/session.h"
#include "sentry/kernel/tracee.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/fd_table.h"

static bool has_all(uint64_t flags, uint64_t wanted)
{
	return (flags & wanted) == wanted;
}

static int check_flags(const struct task *parent, uint64_t flags)
{
	if (has_all(flags, LX_CLONE_NEWNS | LX_CLONE_FS) || has_all(flags, LX_CLONE_NEWUSER | LX_CLONE_FS) ||
	    has_all(flags, LX_CLONE_NEWIPC | LX_CLONE_SYSVSEM) ||
	    has_all(flags, LX_CLONE_PIDFD | LX_CLONE_DETACHED) ||
	    has_all(flags, LX_CLONE_SIGHAND | LX_CLONE_CLEAR_SIGHAND))
		return -EINVAL;
	if ((flags & LX_CLONE_THREAD) && !(flags & LX_CLONE_SIGHAND))
		return -EINVAL;
	if ((flags & LX_CLONE_SIGHAND) && !(flags & LX_CLONE_VM))
		return -EINVAL;
	if ((flags & LX_CLONE_PARENT) && process_is_namespace_init(parent->process))
		return -EINVAL;
	if ((flags & LX_CLONE_THREAD) && ((flags & (LX_CLONE_NEWUSER | LX_CLONE_NEWPID)) ||
	                                  parent->namespaces->pid_for_children != task_pid_namespace(parent)))
		return -EINVAL;
	/* Linux asks for the right to make namespaces even of a kind that it was built without. */
	if ((flags & (LX_CLONE_NEWCGROUP | LX_CLONE_NEWTIME)) && !(flags & LX_CLONE_NEWUSER) &&
	    !cred_capable_in(parent->cred, parent->cred->user_namespace, LX_CAP_SYS_ADMIN))
		return -EPERM;
	if (flags & (LX_CLONE_NEWCGROUP | LX_CLONE_NEWTIME | LX_CLONE_INTO_CGROUP)) {
		LOG_UNSUPPORTED("clone with a cgroup, a cgroup namespace or a time namespace");
		return -EINVAL;
	}
	return 0;
}

static uint64_t count_tasks_of_user(user_id user)
{
	uint64_t count = 0;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init)) {
		if (pid->task && pid->task != kernel.init && pid->task->cred->user.real == user)
			count++;
	}
	return count;
}

static int check_limits(const struct task *parent)
{
	const struct cred *cred = parent->cred;
	const uint64_t limit = task_limit(parent, LX_RLIMIT_NPROC);
	if (kernel.task_count < limit || cred->user.real == 0 || cred_capable(cred, LX_CAP_SYS_RESOURCE) ||
	    cred_capable(cred, LX_CAP_SYS_ADMIN))
		return 0;
	return count_tasks_of_user(cred->user.real) < limit ? 0 : -EAGAIN;
}

static int inherit_process(struct task *parent, const struct clone_request *request, struct task *child)
{
	struct process *original = parent->process;
	if (request->flags & LX_CLONE_THREAD) {
		child->process = process_ref(original);
		return 0;
	}

	TRY(process_new(&child->process));
	struct process_signals *signals = &child->process->signals;
	if (request->flags & LX_CLONE_SIGHAND) {
		signals->actions = signal_actions_ref(original->signals.actions);
		return 0;
	}
	TRY(signal_actions_new(original->signals.actions, &signals->actions));
	if (request->flags & LX_CLONE_CLEAR_SIGHAND)
		signal_actions_drop_handlers(signals->actions);
	return 0;
}

static int inherit_files(struct task *parent, uint64_t flags, struct task *child)
{
	if (flags & LX_CLONE_FILES)
		child->fds = fd_table_ref(parent->fds);
	else
		TRY(fd_table_copy(parent->fds, &child->fds));
	if (flags & LX_CLONE_FS)
		child->fs = fs_context_ref(parent->fs);
	else
		TRY(fs_context_copy(parent->fs, &child->fs));
	return 0;
}

/* A child with everything but memory, a fiber and a pid. */
static int child_prepare(struct task *parent, const struct clone_request *request, struct task **out)
{
	OWNED(task) *child = NULL;
	TRY(task_new(&child));
	TRY(limit_group_admit(parent->limits, parent, child));
	struct cred *cred = NULL;
	TRY(cred_for_clone(parent, request->flags, &cred));
	child->cred = cred;
	TRY(inherit_files(parent, request->flags, child));
	TRY(inherit_process(parent, request, child));
	TRY(namespace_set_for_clone(parent, request->flags, cred, child->fs, &child->namespaces));

	task_set_name(child, parent->name);
	child->signals.blocked = parent->signals.blocked;
	/* Two tasks that run at once in one address space cannot share a signal stack. */
	if ((request->flags & (LX_CLONE_VM | LX_CLONE_VFORK)) != LX_CLONE_VM)
		child->signals.alternate_stack = parent->signals.alternate_stack;
	*out = TAKE(child);
	return 0;
}

static void join_family(struct task *parent, const struct clone_request *request, struct process *process)
{
	const struct process *original = parent->process;
	if (request->flags & LX_CLONE_PARENT) {
		process_set_parent(process, original->parent_task);
		process->exit_signal = original->exit_signal;
		process->parent_serial = original->parent_serial;
	} else {
		process_set_parent(process, parent);
		process->exit_signal = request->exit_signal;
		process->parent_serial = original->program_serial;
	}
	if (!process->container)
		container_join(original->container, process);
	if (!process->group)
		process_join_group(process, original->group);
	process->has_left_terminal = original->has_left_terminal;
}

void child_start(struct task *parent, const struct clone_request *request, struct task *child)
{
	task_publish(child);
	attributes_fork(child, parent);
	if (request->flags & LX_CLONE_THREAD)
		task_request_stop(child);
	else
		join_family(parent, request, child->process);
	fiber_wake(child->fiber);
}

static void child_main(void *argument)
{
	struct task *task = argument;
	fiber_set_local(task);
	if (task->set_tid_addr.value) {
		const int32_t tid = task_id(task, task);
		IGNORE(copy_out(task, task->set_tid_addr, &tid, sizeof tid));
	}
	task_run(task);
}

static void set_up_registers(const struct task *parent, const struct clone_request *request,
                             struct task *child)
{
	child->registers = parent->registers;
	registers_set_result(&child->registers, 0);
	if (request->stack.value)
		registers_set_stack(&child->registers, request->stack);
	if (request->flags & LX_CLONE_SETTLS)
		registers_set_thread_pointer(&child->registers, request->thread_pointer);
	if (request->flags & LX_CLONE_CHILD_SETTID)
		child->set_tid_addr = request->child_tid_addr;
	if (request->flags & LX_CLONE_CHILD_CLEARTID)
		child->clear_tid_addr = request->child_tid_addr;
}

/* Blocks. */
static int inherit_memory(struct task *parent, uint64_t flags, struct task *child)
{
	const uint64_t broadcast_count = parent->process->signals.broadcast_count;
	TRY(mm_clone(parent, flags & LX_CLONE_VM, &child->mm, &child->thread));
	/* A signal to the whole group must not miss the child, so it counts as having come first. */
	if (parent->killed || parent->process->signals.broadcast_count != broadcast_count)
		return -ERESTARTNOINTR;
	return check_limits(parent);
}

static int allot_pid(const struct task *parent, const struct clone_request *request, struct task *child)
{
	struct pid_namespace *namespace = child->namespaces->pid_for_children;
	const struct pid_namespace *level = namespace;
	if (request->wanted_id_count > namespace->depth + 1)
		return -EINVAL;
	for (size_t i = 0; i < request->wanted_id_count; i++, level = level->parent) {
		const struct user_namespace *owner = level->namespace.owner;
		if (!cred_capable_in(parent->cred, owner, LX_CAP_SYS_ADMIN) &&
		    !cred_capable_in(parent->cred, owner, LX_CAP_CHECKPOINT_RESTORE))
			return -EPERM;
	}
	return pid_new(namespace, request->wanted_ids, request->wanted_id_count, &child->pid);
}

static enum lx_ptrace_event event_for(const struct clone_request *request)
{
	if (request->flags & LX_CLONE_UNTRACED)
		return LX_PTRACE_EVENT_NONE;
	if (request->flags & LX_CLONE_VFORK)
		return LX_PTRACE_EVENT_VFORK;
	return request->exit_signal == LX_SIGCHLD ? LX_PTRACE_EVENT_FORK : LX_PTRACE_EVENT_CLONE;
}

/* The last steps that can fail, which task_unref would not undo. */
static int share_tracer_and_semaphores(struct task *parent, const struct clone_request *request,
                                       struct task *child)
{
	if (tracee_wants_event(parent, event_for(request)) ||
	    (parent->tracee && (request->flags & LX_CLONE_PTRACE)))
		TRY(tracee_inherit(child, parent));
	if (!(request->flags & LX_CLONE_SYSVSEM) || child->process == parent->process)
		return 0;
	const int result = sem_undo_share(parent->process, child->process);
	if (result < 0 && child->tracee)
		tracee_free(child->tracee);
	return result;
}

static int launch(struct task *parent, const struct clone_request *request, struct task *child)
{
	TRY(fiber_new(child_main, child, &child->fiber));
	TRY(allot_pid(parent, request, child));

	OWNED(file) *pidfd = NULL;
	OWNED(fd_slot) slot = {0};
	if (request->flags & LX_CLONE_PIDFD) {
		TRY(fd_reserve(parent, &slot));
		TRY(pidfd_new(parent, child->pid, request->flags & LX_CLONE_THREAD ? LX_PIDFD_THREAD : 0,
		              &pidfd));
		const int32_t fd = slot.fd;
		TRY(copy_out(parent, request->pidfd_addr, &fd, sizeof fd));
	}
	TRY(share_tracer_and_semaphores(parent, request, child));

	if (pidfd)
		fd_install(&slot, TAKE(pidfd), true);
	set_up_registers(parent, request, child);
	task_set_thread(child, child->thread);
	if (request->flags & LX_CLONE_VFORK)
		child->vfork_parent = parent;
	child_start(parent, request, child);
	if (child->tracee)
		tracee_start(child);
	return 0;
}

static void report_child(struct task *parent, enum lx_ptrace_event event, const struct pid *pid)
{
	if (parent->tracee)
		tracee_report_event(parent, event, pid_number(parent->tracee->tracer, pid));
}

static void await_vfork_child(struct task *parent, struct task *child)
{
	while (child->vfork_parent) {
		if (task_block_killable(parent, DEADLINE_NEVER) < 0)
			child->vfork_parent = NULL;
	}
}

long task_clone(struct task *task, const struct clone_request *request)
{
	TRY(check_flags(task, request->flags));
	if ((request->flags & LX_CLONE_SETTLS) &&
	    user_range_check(GUEST_ADDR(request->thread_pointer), 1) < 0)
		return -EPERM;
	if (task_is_interrupted(task))
		return -ERESTARTNOINTR;
	TRY(check_limits(task));

	OWNED(task) *child = NULL;
	TRY(child_prepare(task, request, &child));
	TRY(inherit_memory(task, request->flags, child));
	TRY(launch(task, request, child));

	OWNED(pid) *pid = pid_ref(child->pid);
	const int32_t id = pid_number(task, pid);
	if (request->flags & LX_CLONE_PARENT_SETTID)
		IGNORE(copy_out(task, request->parent_tid_addr, &id, sizeof id));
	report_child(task, event_for(request), pid);
	if (request->flags & LX_CLONE_VFORK) {
		await_vfork_child(task, child);
		report_child(task, LX_PTRACE_EVENT_VFORK_DONE, pid);
	}
	return id;
}
