#include "sentry/kernel/tracer.h"

#include "abi/x86_64/machine.h"
#include "base/log.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"

#define HIGHEST_ERRNO 4095

int tracer_invite(struct task *task)
{
	struct task *parent = task->process->parent_task;
	const struct cred *cred = task->cred;
	const bool parent_is_as_capable =
	        parent->cred->user_namespace == cred->user_namespace &&
	        !(cred->capabilities.permitted & ~parent->cred->capabilities.permitted);
	if (task->tracee || parent == kernel.init)
		return -EPERM;
	if (!parent_is_as_capable && !cred_capable_in(parent->cred, cred->user_namespace, LX_CAP_SYS_PTRACE))
		return -EPERM;
	/* A parent that is exiting would detach at once. */
	return parent->life == TASK_ALIVE ? tracee_new(task, parent, cred) : 0;
}

static int bond(struct task *tracer, struct task *target)
{
	if (target->process == tracer->process || target->tracee || target->life != TASK_ALIVE ||
	    !target->mm || !task_may_inspect(tracer, target, INSPECT_BY_REAL_IDS))
		return -EPERM;
	TRY(tracee_new(target, tracer, tracer->cred));
	if (target->activity == TASK_STOPPED)
		tracee_request_trap(target);
	return 0;
}

int tracer_attach(struct task *tracer, struct task *target)
{
	TRY(bond(tracer, target));
	signal_task(target, LX_SIGSTOP);
	return 0;
}

static int check_options(uint64_t options)
{
	if (options & LX_PTRACE_O_SUSPEND_SECCOMP)
		LOG_UNSUPPORTED("PTRACE_O_SUSPEND_SECCOMP");
	return options & ~(uint64_t)(LX_PTRACE_O_MASK & ~LX_PTRACE_O_SUSPEND_SECCOMP) ? -EINVAL : 0;
}

int tracer_seize(struct task *tracer, struct task *target, uint64_t options)
{
	if (options & ~(uint64_t)LX_PTRACE_O_MASK)
		return -EIO;
	TRY(check_options(options));
	TRY(bond(tracer, target));
	target->tracee->is_seized = true;
	target->tracee->options = options;
	return 0;
}

int tracer_set_options(struct tracee *tracee, uint64_t options)
{
	TRY(check_options(options));
	tracee->options = options;
	return 0;
}

int tracer_resume(struct tracee *tracee, struct trace_mode mode, uint64_t signal_number)
{
	if (signal_number > LX_SIGNAL_MAX)
		return -EIO;
	tracee->mode = mode;
	tracee->stop->resume_signal = signal_number;
	task_resume(tracee->task);
	return 0;
}

int tracer_detach(struct tracee *tracee, uint64_t signal_number)
{
	TRY(tracer_resume(tracee, (struct trace_mode){0}, signal_number));
	tracee_detach(tracee);
	return 0;
}

static int stop_event(const struct trace_stop *stop)
{
	return stop->code >> 8;
}

int tracer_listen(struct tracee *tracee)
{
	if (!tracee->is_seized || stop_event(tracee->stop) != LX_PTRACE_EVENT_STOP)
		return -EIO;
	tracee->stop->is_listening = true;
	if (tracee->job_changed)
		task_resume(tracee->task);
	return 0;
}

size_t tracer_describe_syscall(const struct tracee *tracee, struct lx_ptrace_syscall_info *out)
{
	const struct registers *registers = &tracee->task->registers;
	out->architecture = LX_AUDIT_ARCH;
	out->instruction_pointer = registers_instruction(registers).value;
	out->stack_pointer = registers_stack(registers).value;

	const bool is_seccomp = stop_event(tracee->stop) == LX_PTRACE_EVENT_SECCOMP;
	if (!is_seccomp && tracee->stop->code != (LX_SIGTRAP | LX_PTRACE_SYSCALL_MARK))
		return offsetof(struct lx_ptrace_syscall_info, entry);
	if (!is_seccomp && tracee->message == LX_PTRACE_MESSAGE_SYSCALL_EXIT) {
		out->kind = LX_PTRACE_SYSCALL_INFO_EXIT;
		out->exit.result = registers_result(registers);
		out->exit.is_error = out->exit.result < 0 && out->exit.result >= -HIGHEST_ERRNO;
		return offsetof(struct lx_ptrace_syscall_info, exit.is_error) + sizeof out->exit.is_error;
	}

	out->kind = is_seccomp ? LX_PTRACE_SYSCALL_INFO_SECCOMP : LX_PTRACE_SYSCALL_INFO_ENTRY;
	out->entry.number = (int64_t)registers_syscall(registers);
	const struct syscall_arguments arguments = registers_arguments(registers);
	for (size_t i = 0; i < ARRAY_SIZE(arguments.values); i++)
		out->entry.arguments[i] = arguments.values[i];
	out->entry.seccomp_data = is_seccomp ? tracee->message : 0;
	return offsetof(struct lx_ptrace_syscall_info, entry.seccomp_data) +
	       (is_seccomp ? sizeof out->entry.seccomp_data : 0);
}

/* A platform thread of the target's memory that is out of the workload, and stays so while it is lent. */
struct lent_thread {
	struct platform_thread *thread;
	struct fiber_mutex *in_use;
};

static void lent_thread_cleanup(struct lent_thread *lent)
{
	if (lent->in_use)
		fiber_mutex_unlock(lent->in_use);
}

static bool can_lend_thread(const struct task *task, const struct mm *mm)
{
	return task->mm == mm && task->activity == TASK_TRACE_STOPPED && !task->tracee->stop->in_use.owner;
}

static struct lent_thread borrow_thread(const struct task *target)
{
	const struct task *caller = task_current();
	if (caller && caller->mm == target->mm)
		return (struct lent_thread){.thread = caller->thread};

	const struct task *lender = target;
	if (!can_lend_thread(lender, target->mm)) {
		PROCESS_FOR_EACH_TASK (lender, target->process) {
			if (can_lend_thread(lender, target->mm))
				break;
		}
	}
	if (!lender)
		return (struct lent_thread){0};
	struct fiber_mutex *in_use = &lender->tracee->stop->in_use;
	fiber_mutex_lock(in_use);
	return (struct lent_thread){.thread = lender->thread, .in_use = in_use};
}

long task_read_forced(struct task *target, void *to, guest_addr from, size_t size)
{
	if (!target->mm)
		return -EFAULT;
	OWNED(mm) *mm = mm_ref(target->mm);
	OWNED(lent_thread) lent = borrow_thread(target);
	return mm_read_forced(mm, lent.thread, to, from, size);
}

long task_write_forced(struct task *target, guest_addr to, const void *from, size_t size)
{
	if (!target->mm)
		return -EFAULT;
	OWNED(mm) *mm = mm_ref(target->mm);
	OWNED(lent_thread) lent = borrow_thread(target);
	return mm_write_forced(mm, lent.thread, to, from, size);
}
