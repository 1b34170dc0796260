/* Signal actions, masks, stacks and waits. */
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/delivery.h"
#include "sentry/signal/signalfd.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

static int sigset_copy_in(struct task *task, guest_addr address, uint64_t size, lx_sigset *out)
{
	return size == sizeof *out ? copy_in(task, out, address, sizeof *out) : -EINVAL;
}

long sys_rt_sigaction(struct task *task, int32_t number, guest_addr action_addr, guest_addr old_addr,
                      uint64_t set_size)
{
	if (set_size != sizeof(lx_sigset))
		return -EINVAL;
	struct lx_sigaction action;
	if (action_addr.value)
		TRY(copy_in(task, &action, action_addr, sizeof action));
	if (!signal_is_valid(number) || (action_addr.value && (SIGNALS_UNCATCHABLE & LX_SIGNAL_BIT(number))))
		return -EINVAL;

	const struct lx_sigaction old = task->process->signals.actions->of[number];
	if (action_addr.value)
		signal_action_set(task->process, number, &action);
	return old_addr.value ? copy_out(task, old_addr, &old, sizeof old) : 0;
}

long sys_rt_sigprocmask(struct task *task, int32_t how, guest_addr set_addr, guest_addr old_addr,
                        uint64_t set_size)
{
	if (set_size != sizeof(lx_sigset))
		return -EINVAL;
	const lx_sigset old = task->signals.blocked;
	if (set_addr.value) {
		lx_sigset set;
		TRY(copy_in(task, &set, set_addr, sizeof set));
		if (how == LX_SIG_BLOCK)
			set |= old;
		else if (how == LX_SIG_UNBLOCK)
			set = old & ~set;
		else if (how != LX_SIG_SETMASK)
			return -EINVAL;
		signal_mask_set(task, set);
	}
	return old_addr.value ? copy_out(task, old_addr, &old, sizeof old) : 0;
}

long sys_rt_sigreturn(struct task *task)
{
	if (signal_frame_pop(task) == 0)
		return registers_result(&task->registers);
	signal_force(task, &(struct lx_siginfo){.number = LX_SIGSEGV, .code = LX_SI_KERNEL});
	return 0;
}

long sys_rt_sigpending(struct task *task, guest_addr set_addr, uint64_t set_size)
{
	const lx_sigset set = signals_pending_for(task) & task->signals.blocked;
	return set_size > sizeof set ? -EINVAL : copy_out(task, set_addr, &set, set_size);
}

long sys_rt_sigtimedwait(struct task *task, guest_addr set_addr, guest_addr info_addr,
                         guest_addr timeout_addr, uint64_t set_size)
{
	lx_sigset wanted;
	TRY(sigset_copy_in(task, set_addr, set_size, &wanted));
	int64_t deadline_ns;
	TRY(deadline_copy_in(task, timeout_addr, &deadline_ns));

	struct lx_siginfo info;
	const int number = TRY(signal_await(task, wanted, deadline_ns, &info));
	if (info_addr.value)
		TRY(siginfo_copy_out(task, info_addr, &info));
	return number;
}

long sys_pause(struct task *task)
{
	while (task_block(task, DEADLINE_NEVER) == 0)
		continue;
	return -ERESTARTNOHAND;
}

long sys_rt_sigsuspend(struct task *task, guest_addr set_addr, uint64_t set_size)
{
	if (!set_addr.value)
		return set_size == sizeof(lx_sigset) ? -EFAULT : -EINVAL;
	TRY(signal_mask_during_call(task, set_addr, set_size));
	return sys_pause(task);
}

long sys_sigaltstack(struct task *task, guest_addr stack_addr, guest_addr old_addr)
{
	const struct lx_signal_stack old = signal_stack_get(task);
	if (stack_addr.value) {
		struct lx_signal_stack stack;
		TRY(copy_in(task, &stack, stack_addr, sizeof stack));
		TRY(signal_stack_set(task, &stack));
	}
	return old_addr.value ? copy_out(task, old_addr, &old, sizeof old) : 0;
}

long sys_restart_syscall(struct task *task)
{
	const struct restart_block block = task->restart;
	task->restart = (struct restart_block){0};
	return block.resume ? block.resume(task, &block) : -EINTR;
}

long sys_signalfd4(struct task *task, int32_t fd, guest_addr set_addr, uint64_t set_size, uint32_t flags)
{
	lx_sigset wanted;
	TRY(sigset_copy_in(task, set_addr, set_size, &wanted));
	if (flags & ~(LX_O_CLOEXEC | LX_O_NONBLOCK))
		return -EINVAL;

	OWNED(file) *file = NULL;
	if (fd == -1) {
		TRY(signalfd_new(task, wanted, flags, &file));
		return fd_add(task, file, flags & LX_O_CLOEXEC);
	}
	TRY(fd_get(task, fd, &file));
	TRY(signalfd_set_mask(file, wanted));
	return fd;
}

long sys_signalfd(struct task *task, int32_t fd, guest_addr set_addr, uint64_t set_size)
{
	return sys_signalfd4(task, fd, set_addr, set_size, 0);
}
