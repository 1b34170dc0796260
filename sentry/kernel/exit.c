/* The end of a task, and of a process with its last task. */
#include "abi/process.h"
#include "sentry/futex/futex.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/child.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/job_control.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/session.h"
#include "sentry/kernel/tracee.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/signal/delivery.h"
#include "sentry/tty/tty.h"

void task_leave_memory(struct task *task)
{
	if (task->mm) {
		futex_release_all(task);
		const uint32_t zero = 0;
		const guest_addr address = task->clear_tid_addr;
		if (address.value && copy_out(task, address, &zero, sizeof zero) == 0)
			futex_wake_one(task, address);
	}
	task->clear_tid_addr = GUEST_ADDR(0);
	if (task->vfork_parent)
		task_wake(TAKE(task->vfork_parent));
}

int task_end_siblings(struct task *task, int status)
{
	struct process *process = task->process;
	if (task->killed)
		return -EINTR;
	struct task *other;
	PROCESS_FOR_EACH_TASK (other, process) {
		if (other != task)
			task_kill(other, status);
	}

	const uint32_t remaining = task == process->leader ? 1 : 2;
	process->executing_task = task;
	while (!task->killed && (process->active_task_count > 1 || process->task_count > remaining))
		IGNORE(task_block_killable(task, DEADLINE_NEVER));
	process->executing_task = NULL;
	return task->killed ? -EINTR : 0;
}

/* Returns the thread if it is its process's last, whose figures cover the whole address space. */
static struct platform_thread *release_thread(struct task *task, bool is_last)
{
	OWNED(platform_thread) *thread = TAKE(task->thread);
	if (!thread)
		return NULL;
	usage_add_thread(task, platform_thread_cpu_time(thread));
	platform_thread_on_death(thread, NULL, NULL);
	return is_last ? TAKE(thread) : NULL;
}

static struct process *first_zombie_child(const struct process *process)
{
	struct process *child;
	TAILQ_FOREACH (child, &process->changed_children, changed_link) {
		if (process_is_zombie(child) && !child->leader->tracee)
			return child;
	}
	return NULL;
}

/* Blocks. A PID namespace ends with its init, which outlasts all the others. */
static void end_pid_namespace(struct task *task)
{
	struct process *init = task->process;
	struct pid_namespace *namespace = task_pid_namespace(task);
	namespace->is_dying = true;
	struct pid *pid;
	PID_FOR_EACH (pid, namespace) {
		if (pid->process && pid->process != init)
			process_kill(pid->process, LX_SIGKILL);
	}

	OWNED(waiter) waiter = {.events = WAIT_ANY_EVENT, .task = task};
	wait_queue_add(&init->child_events, &waiter);
	while (namespace->task_count > init->task_count) {
		struct process *zombie = first_zombie_child(init);
		if (zombie) {
			usage_add_child(init, zombie);
			task_reap(zombie->leader);
		} else {
			task_suspend(task, TASK_BLOCKED_KILLABLE);
		}
	}
}

/* Who adopts the children of a task that has just become a zombie. */
static struct task *find_heir(const struct task *task)
{
	struct task *heir = process_active_task(task->process);
	const struct pid_namespace *namespace = task_pid_namespace(task);
	for (const struct process *ancestor = task->process->parent;
	     !heir && ancestor && task_pid_namespace(ancestor->leader) == namespace;
	     ancestor = ancestor->parent) {
		if (ancestor->is_subreaper)
			heir = process_live_task(ancestor);
	}
	for (; !heir; namespace = namespace->parent)
		heir = namespace->init ? process_active_task(namespace->init) : NULL;
	return heir;
}

/* Each signal is sent once, however many threads ask for it, since sending one can visit them all. */
static void send_parent_death_signals(const struct task *parent, struct process *child)
{
	lx_sigset sent = 0;
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, child) {
		const int number = task->attributes.parent_death_signal;
		if (!number || (sent & LX_SIGNAL_BIT(number)))
			continue;
		sent |= LX_SIGNAL_BIT(number);
		const struct lx_siginfo info = signal_info_from(parent, task, number, LX_SI_USER);
		IGNORE(signal_send_process(child, &info));
	}
}

static void settle_orphan(struct process *orphan)
{
	struct process_group *group = orphan->group;
	if (group->has_lost_anchor)
		process_group_hang_up_if_stranded(group);
	group->has_lost_anchor = false;

	orphan->exit_signal = LX_SIGCHLD;
	if (process_is_zombie(orphan) && !orphan->leader->tracee)
		task_announce_exit(orphan->leader);
}

/* All the children move first, so that each of their groups is searched only once. */
static void hand_over_children(const struct task *task)
{
	struct process *first = LIST_FIRST(&task->forked);
	if (!first)
		return;
	struct task *heir = find_heir(task);
	const bool leaves_orphans = heir->process != task->process;
	for (struct process *child; (child = LIST_FIRST(&task->forked));) {
		child->group->has_lost_anchor |= leaves_orphans && process_anchors_group(child);
		process_set_parent(child, heir);
		send_parent_death_signals(task, child);
	}
	if (!leaves_orphans)
		return;

	wait_queue_wake(&heir->process->child_events, WAIT_ANY_EVENT);
	/* They are the last of the heir's children now. */
	for (struct process *orphan = first, *next; orphan; orphan = next) {
		next = TAILQ_NEXT(orphan, sibling_link);
		settle_orphan(orphan);
	}
}

static void end_process(struct process *process)
{
	attributes_exit_process(process);
	sem_undo_release(process);
	container_leave(process);
	struct session *session = process->group->session;
	if (process_leads_session(process) && session->tty)
		tty_session_leader_exit(session);
	if (process_anchors_group(process))
		process_group_hang_up_if_stranded(process->group);
}

void task_announce_exit(struct task *task)
{
	struct process *process = task->process;
	if (task != process->leader) {
		if (task->tracee) {
			child_notify_exit(task->tracee->tracer->process, task);
			return;
		}
		task_reap(task);
	}
	if (!process_is_zombie(process))
		return;

	wait_queue_wake(&process->pid->exits, WAIT_ANY_EVENT);
	process_list_as_changed(process);
	struct task *leader = process->leader;
	if (child_notify_exit(leader->tracee ? leader->tracee->tracer->process : process->parent, leader))
		task_reap(leader);
}

static void become_zombie(struct task *task)
{
	struct process *process = task->process;
	attributes_exit_task(task);
	task->life = TASK_ZOMBIE;
	task->fiber = NULL;
	kernel.running_count--;
	if (--process->active_task_count == 0)
		end_process(process);
	namespace_set_unref(TAKE(task->namespaces));
	hand_over_children(task);

	if (process->executing_task)
		task_wake(process->executing_task);
	wait_queue_wake(&task->pid->exits, WAIT_ANY_EVENT);
	/* The announcement may free the task, and then go on to wake others. */
	fiber_set_local(NULL);
	task_announce_exit(task);
}

void task_exit(struct task *task)
{
	struct process *process = task->process;
	task_cancel_stop(task);
	tracee_report_exit(task);

	task->life = TASK_EXITING;
	const bool is_last = --process->live_task_count == 0;
	if (is_last && !process->is_exiting)
		process_kill(process, task->exit_status);
	signals_pass_on(task, SIGNALS_ALL);
	tracer_detach_all(task);

	task_leave_memory(task);
	task_close_files(task);
	struct platform_thread *last_thread = release_thread(task, is_last);
	if (task->mm)
		mm_unref(TAKE(task->mm));
	if (is_last && process_is_namespace_init(process))
		end_pid_namespace(task);
	if (is_last)
		usage_await(task, process);

	OWNED(process) *unsettled = last_thread ? process_ref(process) : NULL;
	if (unsettled)
		usage_defer(unsettled);
	become_zombie(task);
	if (unsettled)
		usage_settle(unsettled, last_thread);
}
