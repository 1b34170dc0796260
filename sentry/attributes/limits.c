#include "sentry/attributes/limits.h"

#include "base/math.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "sentry/signal/signal.h"

uint64_t task_limit(const struct task *task, enum lx_resource resource)
{
	return task->process->attributes.limits[resource].soft;
}

bool limits_are_accessible(const struct task *task, const struct task *target)
{
	return task == target ||
	       cred_ids_all_equal(target->cred, task->cred->user.real, task->cred->group.real) ||
	       cred_capable_in(task->cred, target->cred->user_namespace, LX_CAP_SYS_RESOURCE);
}

int limit_set(const struct task *task, struct process *process, enum lx_resource resource,
              struct lx_rlimit limit)
{
	struct lx_rlimit *current = &process->attributes.limits[resource];
	if (limit.soft > limit.hard)
		return -EINVAL;
	if (resource == LX_RLIMIT_NOFILE && limit.hard > LX_NR_OPEN)
		return -EPERM;
	if (limit.hard > current->hard && !cred_capable(task->cred, LX_CAP_SYS_RESOURCE))
		return -EPERM;

	*current = limit;
	if (resource == LX_RLIMIT_CPU && process->live_task_count > 0)
		cpu_limit_apply(process);
	return 0;
}

/* Linux warns once a second, by raising the soft limit after each warning, until the hard one is reached. */
static void cpu_limit_reached(struct interval_timer *timer)
{
	struct process *process = CONTAINER_OF(timer, struct process, attributes.cpu_limit);
	struct lx_rlimit *limit = &process->attributes.limits[LX_RLIMIT_CPU];
	const struct cpu_time used = process_usage(process).cpu;
	if ((uint64_t)((used.user_ns + used.system_ns) / NS_PER_SECOND) >= limit->hard) {
		signal_process(process, LX_SIGKILL);
		return;
	}
	limit->soft++;
	cpu_limit_apply(process);
	signal_for_cpu_time(process, LX_SIGXCPU);
}

void cpu_limit_apply(struct process *process)
{
	struct interval_timer *timer = &process->attributes.cpu_limit;
	interval_timer_cleanup(timer);
	int64_t limit_ns;
	if (multiply_overflows(process->attributes.limits[LX_RLIMIT_CPU].soft, NS_PER_SECOND, &limit_ns))
		return;
	interval_timer_init(timer, (struct clock){.pid = process->pid}, cpu_limit_reached);
	interval_timer_set(timer, (struct timer_setting){.value_ns = MAX(limit_ns, 1)}, true);
}
