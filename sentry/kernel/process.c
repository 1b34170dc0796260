#include "base/memory.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/session.h"
#include "sentry/signal/delivery.h"

int process_new(struct process **out)
{
	struct process *process = memory_new(struct process);
	if (!process)
		return -ENOMEM;
	process->references = 1;
	TAILQ_INIT(&process->tasks);
	TAILQ_INIT(&process->children);
	TAILQ_INIT(&process->changed_children);
	signal_queue_init(&process->signals.pending);
	*out = process;
	return 0;
}

struct process *process_ref(struct process *process)
{
	process->references++;
	return process;
}

void process_unref(struct process *process)
{
	if (--process->references > 0)
		return;
	wait_queue_close(&process->signals.arrivals);
	if (process->signals.actions)
		signal_actions_unref(process->signals.actions);
	if (process->container)
		container_unref(process->container);
	if (process->pid)
		pid_unref(process->pid);
	memory_free(process);
}

void process_list_as_changed(struct process *process)
{
	if (!process->is_listed_as_changed)
		TAILQ_INSERT_TAIL(&process->parent->changed_children, process, changed_link);
	process->is_listed_as_changed = true;
}

void process_unlist_as_changed(struct process *process)
{
	if (process->is_listed_as_changed)
		TAILQ_REMOVE(&process->parent->changed_children, process, changed_link);
	process->is_listed_as_changed = false;
}

static void process_leave_parent(struct process *process)
{
	if (!process->parent)
		return;
	process_unlist_as_changed(process);
	TAILQ_REMOVE(&process->parent->children, process, sibling_link);
	LIST_REMOVE(process, forked_link);
	process->parent = NULL;
	process->parent_task = NULL;
}

void process_set_parent(struct process *process, struct task *parent_task)
{
	const bool was_listed = process->is_listed_as_changed;
	process_leave_parent(process);
	process->parent = parent_task->process;
	process->parent_task = parent_task;
	TAILQ_INSERT_TAIL(&process->parent->children, process, sibling_link);
	LIST_INSERT_HEAD(&parent_task->forked, process, forked_link);
	if (was_listed)
		process_list_as_changed(process);
}

void process_unlink(struct process *process)
{
	struct pid *pid = process->pid;
	if (process_is_namespace_init(process))
		pid->numbers[pid->depth].namespace->init = NULL;
	/* A waiting parent may have no child left now. */
	wait_queue_wake(&process->parent->child_events, WAIT_ANY_EVENT);
	process_leave_parent(process);
	process_leave_group(process);
	signal_queue_discard(&process->signals.pending, SIGNALS_ALL);
	process->leader = NULL;
	pid->process = NULL;
}

struct process *process_find(const struct task *viewer, int32_t id)
{
	const struct pid *pid = pid_find(task_pid_namespace(viewer), id);
	return pid ? pid->process : NULL;
}

int32_t process_id(const struct task *viewer, const struct process *process)
{
	return process ? pid_number(viewer, process->pid) : 0;
}

static struct task *first_task_up_to(const struct process *process, enum task_life life)
{
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process) {
		if (task->life <= life)
			return task;
	}
	return NULL;
}

struct task *process_live_task(const struct process *process)
{
	return first_task_up_to(process, TASK_ALIVE);
}

struct task *process_active_task(const struct process *process)
{
	return first_task_up_to(process, TASK_EXITING);
}

bool process_is_zombie(const struct process *process)
{
	return process->active_task_count == 0 && process->task_count == 1;
}

bool process_is_namespace_init(const struct process *process)
{
	return process->pid->numbers[process->pid->depth].value == 1;
}

void process_kill(struct process *process, int status)
{
	if (process == kernel.init->process)
		return;
	if (!process->is_exiting) {
		process->is_exiting = true;
		process->exit_status = status;
		process->stop_signal = 0;
		process->is_stopped = false;
		process->stop_unreported = false;
		process->continue_unreported = false;
	}
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process)
		task_kill(task, process->exit_status);
}
