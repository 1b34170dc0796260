/* What a process has asked to happen for each signal, and what happens if it has not. */
#include "base/memory.h"
#include "sentry/signal/delivery.h"

#define KNOWN_FLAGS                                                                                          \
	(LX_SA_NOCLDSTOP | LX_SA_NOCLDWAIT | LX_SA_SIGINFO | LX_SA_EXPOSE_TAGBITS | LX_SA_RESTORER |         \
	 LX_SA_ONSTACK | LX_SA_RESTART | LX_SA_NODEFER | LX_SA_RESETHAND)

static enum signal_effect default_effect(int number)
{
	switch (number) {
	case LX_SIGCHLD:
	case LX_SIGCONT:
	case LX_SIGURG:
	case LX_SIGWINCH:
		return EFFECT_NONE;
	case LX_SIGQUIT:
	case LX_SIGILL:
	case LX_SIGTRAP:
	case LX_SIGABRT:
	case LX_SIGBUS:
	case LX_SIGFPE:
	case LX_SIGSEGV:
	case LX_SIGXCPU:
	case LX_SIGXFSZ:
	case LX_SIGSYS:
		return EFFECT_DUMP_CORE;
	default:
		return SIGNALS_STOPPING & LX_SIGNAL_BIT(number) ? EFFECT_STOP : EFFECT_TERMINATE;
	}
}

enum signal_effect signal_effect_on(const struct process *process, int number)
{
	const uint64_t handler = process->signals.actions->of[number].handler;
	if (handler == LX_SIG_DFL)
		return default_effect(number);
	return handler == LX_SIG_IGN ? EFFECT_NONE : EFFECT_HANDLER;
}

int signal_actions_new(const struct signal_actions *original, struct signal_actions **out)
{
	struct signal_actions *actions = memory_new(struct signal_actions);
	if (!actions)
		return -ENOMEM;
	if (original)
		*actions = *original;
	actions->references = 1;
	*out = actions;
	return 0;
}

struct signal_actions *signal_actions_ref(struct signal_actions *actions)
{
	actions->references++;
	return actions;
}

void signal_actions_unref(struct signal_actions *actions)
{
	if (--actions->references == 0)
		memory_free(actions);
}

void signal_actions_drop_handlers(struct signal_actions *actions)
{
	for (int number = 1; number <= LX_SIGNAL_MAX; number++) {
		const bool is_ignored = actions->of[number].handler == LX_SIG_IGN;
		actions->of[number] = (struct lx_sigaction){.handler = is_ignored ? LX_SIG_IGN : LX_SIG_DFL};
	}
}

void signal_action_set(struct process *process, int number, const struct lx_sigaction *action)
{
	struct lx_sigaction *stored = &process->signals.actions->of[number];
	*stored = *action;
	stored->flags &= KNOWN_FLAGS;
	stored->mask &= ~SIGNALS_UNCATCHABLE;
	if (signal_effect_on(process, number) == EFFECT_NONE)
		process_discard_signals(process, LX_SIGNAL_BIT(number));
}

int signals_reset_for_exec(struct task *task)
{
	struct process_signals *signals = &task->process->signals;
	struct signal_actions *shared = signals->actions;
	if (shared->references > 1) {
		TRY(signal_actions_new(shared, &signals->actions));
		signal_actions_unref(shared);
	}
	signal_actions_drop_handlers(signals->actions);
	signal_stack_disable(&task->signals);
	signals_reconsider(task);
	return 0;
}

bool signal_is_blocked_or_ignored(const struct task *task, int number)
{
	return (task->signals.blocked & LX_SIGNAL_BIT(number)) ||
	       task->process->signals.actions->of[number].handler == LX_SIG_IGN;
}

static lx_sigset signals_with_handler_in(const struct process *process, uint64_t lowest, uint64_t highest)
{
	lx_sigset set = 0;
	for (int number = 1; number <= LX_SIGNAL_MAX; number++) {
		const uint64_t handler = process->signals.actions->of[number].handler;
		if (handler >= lowest && handler <= highest)
			set |= LX_SIGNAL_BIT(number);
	}
	return set;
}

lx_sigset signals_ignored(const struct process *process)
{
	return signals_with_handler_in(process, LX_SIG_IGN, LX_SIG_IGN);
}

lx_sigset signals_caught(const struct process *process)
{
	return signals_with_handler_in(process, LX_SIG_IGN + 1, UINT64_MAX);
}
