#include "sentry/kernel/job_control.h"

#include "sentry/kernel/child.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/tracee.h"
#include "sentry/signal/delivery.h"

void task_request_stop(struct task *task)
{
	if (!task->process->stop_signal || task->must_stop || task->killed || task->activity == TASK_STOPPED)
		return;
	task->must_stop = true;
	task->process->stopping_count++;
	task_interrupt(task);
	tracee_notice_job_change(task);
}

void process_stop(struct process *process, int signal_number)
{
	if (process->is_exiting || process->executing_task)
		return;
	if (!process->is_stopped)
		process->stop_signal = signal_number;
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process)
		task_request_stop(task);
}

void task_cancel_stop(struct task *task)
{
	struct process *process = task->process;
	if (!task->must_stop)
		return;
	task->must_stop = false;
	if (--process->stopping_count > 0 || !process->stop_signal || process->is_stopped)
		return;

	process->is_stopped = true;
	process->stop_unreported = true;
	process->continue_unreported = false;
	child_notify_parent(process, LX_CLD_STOPPED, process->stop_signal);
}

void task_join_stop(struct task *task)
{
	task_cancel_stop(task);
	if (task->tracee)
		tracee_report_job_state(task);
	else
		task_suspend(task, TASK_STOPPED);
	signals_reconsider(task);
}

void process_continue(struct process *process)
{
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process) {
		task->must_stop = false;
		if (task->activity == TASK_STOPPED)
			task_resume(task);
		tracee_notice_job_change(task);
	}

	const bool was_stopped = process->is_stopped;
	process->continue_count++;
	process->stop_signal = 0;
	process->stopping_count = 0;
	process->is_stopped = false;
	if (!was_stopped)
		return;
	process->stop_unreported = false;
	process->continue_unreported = true;
	child_notify_parent(process, LX_CLD_CONTINUED, LX_SIGCONT);
}
