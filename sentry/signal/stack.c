/* The alternate signal stack. Its place and size are distrusted. */
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/signal/delivery.h"

bool signal_stack_contains(const struct lx_signal_stack *stack, uint64_t stack_pointer)
{
	return stack_pointer > stack->base.value && stack_pointer - stack->base.value <= stack->size;
}

bool signal_stack_is_in_use(const struct task *task)
{
	const struct lx_signal_stack *stack = &task->signals.alternate_stack;
	/* A stack that disarms itself is armed only while no handler runs on it. */
	return !(stack->flags & LX_SS_AUTODISARM) &&
	       signal_stack_contains(stack, registers_stack(&task->registers).value);
}

void signal_stack_disable(struct task_signals *signals)
{
	signals->alternate_stack = (struct lx_signal_stack){.flags = LX_SS_DISABLE};
}

struct lx_signal_stack signal_stack_get(const struct task *task)
{
	struct lx_signal_stack stack = task->signals.alternate_stack;
	stack.flags &= LX_SS_AUTODISARM;
	if (stack.size == 0)
		stack.flags |= LX_SS_DISABLE;
	else if (signal_stack_is_in_use(task))
		stack.flags |= LX_SS_ONSTACK;
	return stack;
}

int signal_stack_set(struct task *task, const struct lx_signal_stack *stack)
{
	if (signal_stack_is_in_use(task))
		return -EPERM;
	const uint32_t mode = stack->flags & ~LX_SS_AUTODISARM;
	if (mode != 0 && mode != LX_SS_ONSTACK && mode != LX_SS_DISABLE)
		return -EINVAL;

	struct lx_signal_stack stored = {.flags = stack->flags};
	if (mode != LX_SS_DISABLE) {
		if (stack->size < LX_MINSIGSTKSZ)
			return -ENOMEM;
		stored.base = stack->base;
		stored.size = stack->size;
	}
	task->signals.alternate_stack = stored;
	return 0;
}
