#include <string.h>

#include "abi/process.h"
#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/tracee.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/path.h"

struct kernel kernel = {
        .pid_max = KERNEL_DEFAULT_PID_MAX,
        .mm = MM_STATE_INITIAL,
        .pipes.max_bytes = PIPE_DEFAULT_MAX_BYTES,
};

struct task *task_current(void)
{
	return fiber_local();
}

int task_new(struct task **out)
{
	struct task *task = memory_new(struct task);
	if (!task)
		return -ENOMEM;
	task->references = 1;
	task->start_ns = boottime_now_ns();
	task_signals_init(&task->signals);
	*out = task;
	return 0;
}

struct task *task_ref(struct task *task)
{
	task->references++;
	return task;
}

void task_close_files(struct task *task)
{
	if (task->fds)
		fd_table_unref(TAKE(task->fds));
	if (task->fs)
		fs_context_unref(TAKE(task->fs));
}

void task_unref(struct task *task)
{
	if (--task->references > 0)
		return;

	/*
	 * Closing files can block, and meanwhile another fork may need the number: a namespace's first is
	 * always 1.
	 */
	if (task->pid)
		pid_unlist_if_unused(task->pid);
	/* Only a task that was never published still has the next five. */
	if (task->fiber)
		fiber_discard(task->fiber);
	if (task->thread)
		platform_thread_free(task->thread);
	if (task->mm)
		mm_unref(task->mm);
	task_close_files(task);
	if (task->namespaces)
		namespace_set_unref(task->namespaces);
	limit_group_leave(task);

	if (task->cred)
		cred_unref(task->cred);
	if (task->process)
		process_unref(task->process);
	if (task->pid)
		pid_unref(task->pid);
	memory_free(task);
}

void task_publish(struct task *task)
{
	struct process *process = task->process;
	struct pid *pid = task->pid;
	pid->task = task_ref(task);
	for (size_t i = 0; i <= pid->depth; i++)
		pid->numbers[i].namespace->task_count++;

	if (!process->leader) {
		process->leader = task;
		if (!process->pid)
			process->pid = pid_ref(pid);
		pid->process = process;
		if (process_is_namespace_init(process)) {
			task_pid_namespace(task)->init = process;
			process->signals.is_protected = true;
		}
	}
	TAILQ_INSERT_TAIL(&process->tasks, task, process_link);
	process->task_count++;
	process->active_task_count++;
	process->live_task_count++;
	kernel.task_count++;
	kernel.running_count++;
	kernel.fork_count++;
}

static void task_unlist(struct task *task)
{
	struct pid *pid = task->pid;
	pid->task = NULL;
	for (size_t i = 0; i <= pid->depth; i++) {
		struct pid_namespace *namespace = pid->numbers[i].namespace;
		namespace->task_count--;
		if (namespace->is_dying && namespace->init)
			wait_queue_wake(&namespace->init->child_events, WAIT_ANY_EVENT);
	}
	TAILQ_REMOVE(&task->process->tasks, task, process_link);
	task->process->task_count--;
	kernel.task_count--;
	limit_group_leave(task);
}

void task_reap(struct task *task)
{
	CHECK(task->life == TASK_ZOMBIE);
	struct process *process = task->process;
	task->life = TASK_REAPED;
	if (task->tracee)
		tracee_free(task->tracee);
	signal_queue_discard(&task->signals.pending, SIGNALS_ALL);
	task_unlist(task);
	if (process->executing_task)
		task_wake(process->executing_task);
	if (process->task_count == 0)
		process_unlink(process);

	wait_queue_wake(&task->pid->exits, WAIT_ANY_EVENT);
	pid_unlist_if_unused(task->pid);
	task_unref(task);
}

struct task *task_find(const struct task *viewer, int32_t tid)
{
	const struct pid *pid = pid_find(task_pid_namespace(viewer), tid);
	return pid ? pid->task : NULL;
}

int32_t task_id(const struct task *viewer, const struct task *task)
{
	return pid_number(viewer, task->pid);
}

void task_set_name(struct task *task, const char *name)
{
	char padded[TASK_NAME_BYTES] = {0};
	memcpy(padded, name, strnlen(name, sizeof padded - 1));
	memcpy(task->name, padded, sizeof padded);
}

char task_state_letter(const struct task *task)
{
	static const char letters[] = {
	        [TASK_IN_KERNEL] = 'R',        [TASK_IN_WORKLOAD] = 'R', [TASK_BLOCKED] = 'S',
	        [TASK_BLOCKED_KILLABLE] = 'D', [TASK_STOPPED] = 'T',     [TASK_TRACE_STOPPED] = 't',
	};
	if (task->life == TASK_ZOMBIE)
		return 'Z';
	return task->life == TASK_REAPED ? 'X' : letters[task->activity];
}

static void thread_died(void *task)
{
	process_kill(((struct task *)task)->process, LX_SIGKILL);
}

void task_set_thread(struct task *task, struct platform_thread *thread)
{
	task->thread = thread;
	platform_thread_on_death(thread, thread_died, task);
}

static bool task_is_suspended(const struct task *task)
{
	return task->activity != TASK_IN_KERNEL && task->activity != TASK_IN_WORKLOAD;
}

void task_suspend(struct task *task, enum task_activity activity)
{
	task->activity = activity;
	task->switches++;
	kernel.switch_count++;
	kernel.running_count--;
	while (task_is_suspended(task))
		fiber_park();
}

void task_resume(struct task *task)
{
	if (!task_is_suspended(task))
		return;
	task->activity = TASK_IN_KERNEL;
	kernel.running_count++;
	fiber_wake(task->fiber);
}

void task_interrupt(struct task *task)
{
	if (task->activity == TASK_IN_WORKLOAD)
		platform_thread_interrupt(task->thread);
	else if (task->activity == TASK_BLOCKED)
		task_resume(task);
}

void task_kill(struct task *task, int status)
{
	/* Even a task that is exiting may be stopped for its tracer. */
	task_resume(task);
	if (task->thread && task != task_current())
		platform_thread_doom(task->thread);
	if (task->killed)
		return;
	task->killed = true;
	task->exit_status = status;
}
