/*
 * Which task takes a pending signal. One task is chosen for each signal to a process, so that no other is
 * interrupted. A chosen task that blocks the signal or exits passes the choice on.
 */
#include "sentry/kernel/lifecycle.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/delivery.h"

void task_signals_init(struct task_signals *signals)
{
	signal_queue_init(&signals->pending);
	signal_stack_disable(signals);
}

lx_sigset signals_pending_for(const struct task *task)
{
	return task->signals.pending.set | task->process->signals.pending.set;
}

static lx_sigset signals_acceptable(const struct task *task)
{
	return task->killed ? 0 : ~task->signals.blocked | task->signals.awaited;
}

bool task_wants_signal(const struct task *task, int number)
{
	const bool is_stopped = task->activity == TASK_STOPPED || task->activity == TASK_TRACE_STOPPED;
	return !is_stopped && (signals_acceptable(task) & LX_SIGNAL_BIT(number));
}

void task_choose_for_signals(struct task *task)
{
	if (task->signals.is_chosen)
		return;
	task->signals.is_chosen = true;
	task_interrupt(task);
}

void signals_reconsider(struct task *task)
{
	task->signals.is_chosen = signals_pending_for(task) & ~task->signals.blocked;
}

void signals_pass_on(struct task *task, lx_sigset signals)
{
	lx_sigset unclaimed = signals & task->process->signals.pending.set;
	struct task *other;
	PROCESS_FOR_EACH_TASK (other, task->process) {
		if (!unclaimed)
			return;
		if (other != task && (unclaimed & signals_acceptable(other))) {
			unclaimed &= ~signals_acceptable(other);
			task_choose_for_signals(other);
		}
	}
}

void signal_mask_set(struct task *task, lx_sigset blocked)
{
	blocked &= ~SIGNALS_UNCATCHABLE;
	if (blocked == task->signals.blocked)
		return;
	if (task->signals.is_chosen)
		signals_pass_on(task, blocked & ~task->signals.blocked);
	task->signals.blocked = blocked;
	signals_reconsider(task);
}

int signal_mask_during_call(struct task *task, guest_addr mask_addr, uint64_t mask_size)
{
	if (!mask_addr.value)
		return 0;
	lx_sigset mask;
	if (mask_size != sizeof mask)
		return -EINVAL;
	TRY(copy_in(task, &mask, mask_addr, sizeof mask));

	task->signals.saved_blocked = task->signals.blocked;
	task->signals.has_saved_blocked = true;
	signal_mask_set(task, mask);
	return 0;
}

void signal_mask_restore(struct task *task)
{
	if (task->signals.has_saved_blocked)
		signal_mask_set(task, task->signals.saved_blocked);
	task->signals.has_saved_blocked = false;
}

bool signal_take(struct task *task, lx_sigset wanted, struct lx_siginfo *out)
{
	const bool found = signal_queue_take(&task->signals.pending, wanted, out) ||
	                   signal_queue_take(&task->process->signals.pending, wanted, out);
	signals_reconsider(task);
	return found;
}

int signal_await(struct task *task, lx_sigset wanted, int64_t deadline_ns, struct lx_siginfo *out)
{
	wanted &= ~SIGNALS_UNCATCHABLE;
	int result = 0;
	while (!signal_take(task, wanted, out)) {
		if (result < 0)
			return result == -ETIMEDOUT ? -EAGAIN : -EINTR;
		task->signals.awaited = wanted;
		result = task_block(task, deadline_ns);
		task->signals.awaited = 0;
	}
	signals_pass_on(task, wanted & task->signals.blocked);
	return out->number;
}

void process_discard_signals(struct process *process, lx_sigset unwanted)
{
	signal_queue_discard(&process->signals.pending, unwanted);
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process)
		signal_queue_discard(&task->signals.pending, unwanted);
}
