/* The loop that every task's fiber runs: deliver signals, run the workload, serve its trap. */
#include "base/log.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/core_dump.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/kernel/tracee.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/limits/memory_watch.h"
#include "sentry/mm/mm.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/security/seccomp.h"
#include "sentry/signal/delivery.h"
#include "sentry/syscalls/dispatch.h"

static bool seccomp_allows(struct task *task)
{
	uint32_t message = 0;
	enum seccomp_verdict verdict = seccomp_check(task, &message);
	if (verdict == SECCOMP_TRACE) {
		if (!ptrace_report_seccomp(task, message) || task->killed ||
		    registers_syscall(&task->registers) < 0)
			return false;
		verdict = seccomp_check(task, &message);
	}

	if (verdict == SECCOMP_KILL_STRICT)
		task_kill(task, LX_SIGKILL);
	else if (verdict == SECCOMP_KILL_THREAD && task->process->live_task_count > 1)
		task_kill(task, LX_SIGSYS);
	else if (verdict == SECCOMP_KILL_THREAD || verdict == SECCOMP_KILL_PROCESS)
		task_die_with_core(task, &(struct lx_siginfo){.number = LX_SIGSYS, .code = LX_SYS_SECCOMP});
	return verdict == SECCOMP_RUN || verdict == SECCOMP_TRACE;
}

static void run_syscall(struct task *task)
{
	if (task->killed || (task->attributes.seccomp_mode && !seccomp_allows(task)))
		return;
	const int32_t number = registers_syscall(&task->registers);
	if (number < 0)
		return;
	const struct syscall_arguments arguments = registers_arguments(&task->registers);
	kernel.syscall_count++;
	const long result = syscall_dispatch(task, number, arguments.values);
	registers_set_result(&task->registers, result);
	if (task->signals.has_saved_blocked && result != -EINTR && !is_restart_code(result))
		signal_mask_restore(task);
}

static void report_step(struct task *task)
{
	struct lx_siginfo info = {.number = LX_SIGTRAP, .code = LX_TRAP_BRKPT};
	info.fault.address = registers_instruction(&task->registers);
	signal_force(task, &info);
}

static void serve_syscall(struct task *task)
{
	/* This is what a tracer sees at the entry, and the result of a call that is skipped. */
	registers_set_result(&task->registers, -ENOSYS);
	const struct trace_mode before = tracee_mode(task);
	if (before.stops_at_syscalls || before.skips_syscalls)
		tracee_report_syscall(task, LX_PTRACE_MESSAGE_SYSCALL_ENTRY);
	if (!before.skips_syscalls)
		run_syscall(task);

	const struct trace_mode after = tracee_mode(task);
	if (after.steps && !after.skips_syscalls)
		report_step(task);
	else if (after.stops_at_syscalls)
		tracee_report_syscall(task, LX_PTRACE_MESSAGE_SYSCALL_EXIT);
}

static void serve_fault(struct task *task, struct trap *trap)
{
	if (mm_classify_fault(task, trap))
		return;
	if (!signal_is_valid(trap->signal)) {
		process_kill(task->process, LX_SIGKILL);
		return;
	}
	task->signals.fault_vector = trap->vector;
	task->signals.fault_error_code = trap->error_code;
	if (trap->signal == LX_SIGSEGV || trap->signal == LX_SIGBUS)
		task->signals.fault_address = trap->address;

	struct lx_siginfo info = {.number = trap->signal, .code = trap->code};
	info.fault.address = trap->address;
	signal_force(task, &info);
}

static int run_workload(struct task *task, struct trap *trap)
{
	/* The flag that a tracer's step needs is hidden from everyone else. */
	const bool borrows_flag = tracee_mode(task).steps && !registers_stepping(&task->registers);
	if (borrows_flag)
		registers_set_stepping(&task->registers, true);
	memory_watch_note_run(task->mm);
	task->activity = TASK_IN_WORKLOAD;
	const int result = platform_thread_run(task->thread, &task->registers, trap);
	task->activity = TASK_IN_KERNEL;
	task->trap_count++;
	wait_queue_wake(&task->traps, WAIT_ANY_EVENT);
	if (borrows_flag)
		registers_set_stepping(&task->registers, false);
	return result;
}

static void run_once(struct task *task)
{
	struct trap trap = {0};
	if (run_workload(task, &trap) < 0) {
		if (!task->killed)
			process_kill(task->process, LX_SIGKILL);
		return;
	}
	if (trap.kind == TRAP_SYSCALL) {
		const guest_addr syscall_end = registers_instruction(&task->registers);
		const int32_t number = registers_syscall(&task->registers);
		serve_syscall(task);
		rewrite_review(task, syscall_end.value, number);
		return;
	}

	registers_set_syscall(&task->registers, NO_SYSCALL);
	if (trap.kind == TRAP_FOREIGN_SYSCALL) {
		LOG_UNSUPPORTED("a syscall through the 32-bit or x32 ABI");
		registers_set_result(&task->registers, -ENOSYS);
	} else if (trap.kind == TRAP_FAULT && !task->killed) {
		serve_fault(task, &trap);
	}
	rewrite_review(task, 0, NO_SYSCALL);
}

void task_run(struct task *task)
{
	for (;;) {
		signals_deliver(task);
		if (task->killed)
			break;
		struct container *container = task->process->container;
		if (container->is_paused)
			IGNORE(wait_on_killable(task, &container->changes, WAIT_ANY_EVENT, DEADLINE_NEVER));
		else
			run_once(task);
	}
	task_exit(task);
}
