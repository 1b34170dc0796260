/* Resource limits and resource usage. */
#include "sentry/attributes/limits.h"
#include "sentry/attributes/usage.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"
#include "syscall-table/handlers.h"

long sys_prlimit64(struct task *task, int32_t pid, uint32_t resource, guest_addr limit_addr,
                   guest_addr old_addr)
{
	struct lx_rlimit limit;
	if (limit_addr.value)
		TRY(copy_in(task, &limit, limit_addr, sizeof limit));
	const struct task *target = pid == 0 ? task : task_find(task, pid);
	if (!target)
		return -ESRCH;
	if (!limits_are_accessible(task, target))
		return -EPERM;
	if (resource >= LX_RLIMIT_COUNT)
		return -EINVAL;

	const struct lx_rlimit old = target->process->attributes.limits[resource];
	if (limit_addr.value)
		TRY(limit_set(task, target->process, resource, limit));
	return old_addr.value ? copy_out(task, old_addr, &old, sizeof old) : 0;
}

long sys_getrlimit(struct task *task, uint32_t resource, guest_addr limit_addr)
{
	TRY(sys_prlimit64(task, 0, resource, GUEST_ADDR(0), limit_addr));
	return limit_addr.value ? 0 : -EFAULT;
}

long sys_setrlimit(struct task *task, uint32_t resource, guest_addr limit_addr)
{
	return limit_addr.value ? sys_prlimit64(task, 0, resource, limit_addr, GUEST_ADDR(0)) : -EFAULT;
}

static int usage_of(struct task *task, int32_t who, struct usage *usage)
{
	const struct task *thread;
	switch (who) {
	case LX_RUSAGE_CHILDREN:
		usage_await(task, task->process);
		*usage = task->process->attributes.children;
		return 0;
	case LX_RUSAGE_THREAD:
		*usage = task_usage(task);
		usage_add_present_memory(usage, task);
		return 0;
	case LX_RUSAGE_SELF:
		*usage = process_usage(task->process);
		PROCESS_FOR_EACH_TASK (thread, task->process) {
			usage_add_present_memory(usage, thread);
		}
		return 0;
	default:
		return -EINVAL;
	}
}

long sys_getrusage(struct task *task, int32_t who, guest_addr usage_addr)
{
	struct usage usage;
	TRY(usage_of(task, who, &usage));
	const struct lx_rusage shown = usage_to_rusage(&usage);
	return copy_out(task, usage_addr, &shown, sizeof shown);
}

long sys_times(struct task *task, guest_addr times_addr)
{
	if (times_addr.value) {
		const struct cpu_time own = process_usage(task->process).cpu;
		const struct cpu_time children = task->process->attributes.children.cpu;
		const struct lx_tms times = {own.user_ns / NS_PER_TICK, own.system_ns / NS_PER_TICK,
		                             children.user_ns / NS_PER_TICK,
		                             children.system_ns / NS_PER_TICK};
		TRY(copy_out(task, times_addr, &times, sizeof times));
	}
	return monotonic_now_ns() / NS_PER_TICK;
}
