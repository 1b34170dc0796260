#include "sentry/kernel/tracee.h"

#include "abi/process.h"
#include "base/memory.h"
#include "sentry/kernel/child.h"
#include "sentry/kernel/job_control.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"

struct task *ptrace_tracer(const struct task *task)
{
	return task->tracee ? task->tracee->tracer : NULL;
}

const struct cred *ptrace_tracer_cred(const struct task *task)
{
	return task->tracee ? task->tracee->cred : NULL;
}

int tracee_new(struct task *task, struct task *tracer, const struct cred *cred)
{
	struct tracee *tracee = memory_new(struct tracee);
	if (!tracee)
		return -ENOMEM;
	tracee->task = task;
	tracee->tracer = tracer;
	tracee->cred = cred_ref(cred);
	LIST_INSERT_HEAD(&tracer->process->tracees, tracee, link);
	task->tracee = tracee;
	return 0;
}

void tracee_free(struct tracee *tracee)
{
	/* A waiting tracer may have no tracee left now. */
	wait_queue_wake(&tracee->tracer->process->child_events, WAIT_ANY_EVENT);
	tracee->task->tracee = NULL;
	tracee->task->must_trap = false;
	LIST_REMOVE(tracee, link);
	cred_unref(tracee->cred);
	memory_free(tracee);
}

void tracee_detach(struct tracee *tracee)
{
	struct task *task = tracee->task;
	const bool parent_was_told =
	        task == task->process->leader && tracee->tracer->process == task->process->parent;
	tracee_free(tracee);
	if (task->life == TASK_ZOMBIE) {
		if (!parent_was_told)
			task_announce_exit(task);
		return;
	}
	if (task->activity == TASK_TRACE_STOPPED)
		task_resume(task);
	task_request_stop(task);
}

void tracer_detach_all(const struct task *tracer)
{
	/* Detaching one zombie can reap others, so no place in the list outlasts it. */
	struct tracee *tracee = LIST_FIRST(&tracer->process->tracees);
	while (tracee) {
		if (tracee->tracer != tracer) {
			tracee = LIST_NEXT(tracee, link);
			continue;
		}
		if (tracee->options & LX_PTRACE_O_EXITKILL)
			process_kill(tracee->task->process, LX_SIGKILL);
		tracee_detach(tracee);
		tracee = LIST_FIRST(&tracer->process->tracees);
	}
}

struct trace_stop *tracee_current_stop(const struct tracee *tracee)
{
	const bool is_stopped = tracee->task->activity == TASK_TRACE_STOPPED;
	return is_stopped && !tracee->stop->is_listening ? tracee->stop : NULL;
}

void tracee_request_trap(struct task *task)
{
	task->must_trap = true;
	const bool is_listening = task->activity == TASK_TRACE_STOPPED && task->tracee->stop->is_listening;
	if (is_listening || task->activity == TASK_STOPPED)
		task_resume(task);
	else
		task_interrupt(task);
}

void tracee_notice_job_change(struct task *task)
{
	if (!task->tracee || !task->tracee->is_seized || task->killed)
		return;
	task->tracee->job_changed = true;
	tracee_request_trap(task);
}

struct trace_mode tracee_mode(const struct task *task)
{
	return task->tracee ? task->tracee->mode : (struct trace_mode){0};
}

bool tracee_wants_event(const struct task *task, enum lx_ptrace_event event)
{
	return task->tracee && event != LX_PTRACE_EVENT_NONE &&
	       (task->tracee->options & LX_PTRACE_O_EVENT(event));
}

int tracee_inherit(struct task *child, const struct task *parent)
{
	const struct tracee *original = parent->tracee;
	TRY(tracee_new(child, original->tracer, original->cred));
	child->tracee->is_seized = original->is_seized;
	child->tracee->options = original->options;
	return 0;
}

void tracee_start(struct task *child)
{
	if (child->tracee->is_seized)
		tracee_request_trap(child);
	else
		IGNORE(signal_send_task(child, &(struct lx_siginfo){.number = LX_SIGSTOP}));
}

/* Blocks until the tracer resumes the task, or detaches, or the task is killed. */
static void stop_for_tracer(struct task *task, struct trace_stop *stop, uint64_t message)
{
	struct tracee *tracee = task->tracee;
	tracee->stop = stop;
	tracee->message = message;
	/* Any stop serves for PTRACE_INTERRUPT. */
	task->must_trap = tracee->job_changed;
	const bool is_job_stop = !stop->has_info || stop->code >> 8 == LX_PTRACE_EVENT_STOP;
	child_notify(tracee->tracer->process, task, is_job_stop ? LX_CLD_STOPPED : LX_CLD_TRAPPED,
	             LX_STATUS_SIGNAL(stop->code));

	task_suspend(task, TASK_TRACE_STOPPED);
	FIBER_MUTEX_HOLD(&stop->in_use);
	if (task->tracee)
		task->tracee->stop = NULL;
	/* The tracer may have changed the mask, and signals pass over a stopped task. */
	signals_reconsider(task);
}

static int stop_with_code(struct task *task, int code, uint64_t message)
{
	struct trace_stop stop = {.code = code, .has_info = true};
	stop.info = signal_info_from(task, task, LX_STATUS_SIGNAL(code), code);
	stop_for_tracer(task, &stop, message);
	return stop.resume_signal;
}

bool tracee_report_signal(struct task *task, struct lx_siginfo *info)
{
	if (!task->tracee)
		return true;
	struct trace_stop stop = {.code = info->number, .has_info = true, .info = *info};
	stop.resume_signal = info->number;
	stop_for_tracer(task, &stop, 0);

	const int number = stop.resume_signal;
	if (number == 0 || task->killed)
		return false;
	*info = stop.info;
	if (number != info->number) {
		const struct task *tracer = ptrace_tracer(task);
		*info = signal_info_from(tracer ? tracer : task, task, number, LX_SI_USER);
	}
	if (number != LX_SIGKILL && !(task->signals.blocked & LX_SIGNAL_BIT(number)))
		return true;
	IGNORE(signal_send_task(task, info));
	return false;
}

void tracee_report_job_state(struct task *task)
{
	const int number = task->process->stop_signal;
	task->tracee->job_changed = false;
	if (task->tracee->is_seized)
		stop_with_code(task, LX_PTRACE_EVENT_CODE(LX_PTRACE_EVENT_STOP, number ? number : LX_SIGTRAP),
		               0);
	else if (number)
		stop_for_tracer(task, &(struct trace_stop){.code = number}, 0);
	else
		task->must_trap = false;
}

void tracee_report_syscall(struct task *task, uint64_t message)
{
	if (!task->tracee || task->killed)
		return;
	const bool is_marked = task->tracee->options & LX_PTRACE_O_TRACESYSGOOD;
	const int number =
	        stop_with_code(task, LX_SIGTRAP | (is_marked ? LX_PTRACE_SYSCALL_MARK : 0), message);
	if (number)
		signal_task(task, number);
}

void tracee_report_event(struct task *task, enum lx_ptrace_event event, uint64_t message)
{
	if (tracee_wants_event(task, event) && !task->killed)
		stop_with_code(task, LX_PTRACE_EVENT_CODE(event, LX_SIGTRAP), message);
}

bool ptrace_report_seccomp(struct task *task, uint16_t data)
{
	if (!tracee_wants_event(task, LX_PTRACE_EVENT_SECCOMP))
		return false;
	tracee_report_event(task, LX_PTRACE_EVENT_SECCOMP, data);
	return true;
}

void tracee_report_exec(struct task *task, const struct pid *former_pid)
{
	if (tracee_wants_event(task, LX_PTRACE_EVENT_EXEC))
		tracee_report_event(task, LX_PTRACE_EVENT_EXEC, pid_number(task->tracee->tracer, former_pid));
	else if (task->tracee && !task->tracee->is_seized)
		signal_self(task, LX_SIGTRAP);
}

void tracee_report_exit(struct task *task)
{
	if (tracee_wants_event(task, LX_PTRACE_EVENT_EXIT))
		stop_with_code(task, LX_PTRACE_EVENT_CODE(LX_PTRACE_EVENT_EXIT, LX_SIGTRAP),
		               task->exit_status);
}

void tracee_report_handler_entry(struct task *task)
{
	if (tracee_mode(task).steps && !task->killed)
		stop_with_code(task, LX_SIGTRAP, 0);
}
