/* Acting on signals on the way back to the workload, and the rules for restarting what they interrupted. */
#include "sentry/kernel/core_dump.h"
#include "sentry/kernel/job_control.h"
#include "sentry/kernel/tracee.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/signal/delivery.h"
#include "syscall-table/handlers.h"

/* `handled` is the action whose handler is about to run, or NULL. */
static void settle_interrupted_syscall(struct registers *registers, const struct lx_sigaction *handled)
{
	const int32_t number = registers_syscall(registers);
	const long code = registers_result(registers);
	if (number == NO_SYSCALL || !is_restart_code(code))
		return;

	if (!handled)
		registers_repeat_syscall(registers,
		                         code == -ERESTART_RESTARTBLOCK ? LX_SYS_restart_syscall : number);
	else if (code == -ERESTARTNOINTR || (code == -ERESTARTSYS && (handled->flags & LX_SA_RESTART)))
		registers_repeat_syscall(registers, number);
	else
		registers_set_result(registers, -EINTR);
}

static void report_bad_frame(struct task *task, int number)
{
	if (number == LX_SIGSEGV)
		task->process->signals.actions->of[LX_SIGSEGV].handler = LX_SIG_DFL;
	signal_force(task, &(struct lx_siginfo){.number = LX_SIGSEGV, .code = LX_SI_KERNEL});
}

static void enter_handler(struct task *task, const struct lx_siginfo *info)
{
	struct task_signals *signals = &task->signals;
	struct lx_sigaction *stored = &task->process->signals.actions->of[info->number];
	const struct lx_sigaction action = *stored;
	if (action.flags & LX_SA_RESETHAND)
		stored->handler = LX_SIG_DFL;

	settle_interrupted_syscall(&task->registers, &action);
	const lx_sigset return_mask = signals->has_saved_blocked ? signals->saved_blocked : signals->blocked;
	if (signal_frame_push(task, info, &action, return_mask) < 0) {
		report_bad_frame(task, info->number);
		return;
	}

	signals->has_saved_blocked = false;
	const lx_sigset own = action.flags & LX_SA_NODEFER ? 0 : LX_SIGNAL_BIT(info->number);
	signal_mask_set(task, signals->blocked | action.mask | own);
	if (signals->alternate_stack.flags & LX_SS_AUTODISARM)
		signal_stack_disable(signals);
	tracee_report_handler_entry(task);
}

static void deliver_one(struct task *task)
{
	struct process *process = task->process;
	const uint64_t continue_count = process->continue_count;
	struct lx_siginfo info;
	if (!signal_take(task, ~task->signals.blocked, &info) || !tracee_report_signal(task, &info))
		return;

	const int number = info.number;
	const enum signal_effect effect = signal_effect_on(process, number);
	if (effect == EFFECT_HANDLER) {
		enter_handler(task, &info);
	} else if (effect == EFFECT_NONE || (process->signals.is_protected && number != LX_SIGSTOP)) {
		return;
	} else if (effect == EFFECT_DUMP_CORE) {
		task_die_with_core(task, &info);
	} else if (effect == EFFECT_TERMINATE) {
		process_kill(process, number);
	} else if (process->continue_count == continue_count &&
	           (number == LX_SIGSTOP || !process_group_is_orphaned(process->group))) {
		process_stop(process, number);
	}
}

void signals_deliver(struct task *task)
{
	while (!task->killed) {
		if (task->must_stop)
			task_join_stop(task);
		else if (task->must_trap)
			tracee_report_job_state(task);
		else if (task->signals.is_chosen)
			deliver_one(task);
		else if (!task->signals.has_saved_blocked)
			break;
		else {
			/*
			 * No handler ran under the temporary mask, so what the old one lets through comes
			 * after.
			 */
			settle_interrupted_syscall(&task->registers, NULL);
			signal_mask_restore(task);
		}
	}
	settle_interrupted_syscall(&task->registers, NULL);
}
