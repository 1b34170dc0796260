#include "sentry/attributes/scheduling.h"

#include <string.h>

#include "base/log.h"
#include "base/math.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/security/cred.h"
#include "sentry/time/timekeeper.h"

/* Linux's bounds on a SCHED_DEADLINE reservation. */
#define RUNTIME_MIN_NS 1024
#define PERIOD_MIN_NS (100 * NS_PER_US)
#define PERIOD_MAX_NS (4194304 * NS_PER_US)

struct cpu_mask cpu_mask_all(void)
{
	struct cpu_mask mask = {0};
	for (uint32_t cpu = 0; cpu < kernel.host->cpu_count; cpu++)
		mask.words[cpu / 64] |= 1ULL << cpu % 64;
	return mask;
}

bool policy_is_realtime(uint32_t policy)
{
	return policy == LX_SCHED_FIFO || policy == LX_SCHED_RR;
}

static bool policy_is_fair(uint32_t policy)
{
	return policy == LX_SCHED_NORMAL || policy == LX_SCHED_BATCH;
}

bool policy_is_valid(uint32_t policy)
{
	return policy_is_fair(policy) || policy_is_realtime(policy) || policy == LX_SCHED_IDLE ||
	       policy == LX_SCHED_DEADLINE;
}

struct scheduling scheduling_for_child(const struct scheduling *parent)
{
	if (!parent->reset_on_fork)
		return *parent;
	struct scheduling child = {.io_priority = parent->io_priority, .affinity = parent->affinity};
	if (policy_is_fair(parent->policy) || parent->policy == LX_SCHED_IDLE) {
		child.policy = parent->policy;
		child.nice = MAX(parent->nice, 0);
	}
	return child;
}

int32_t nice_to_rank(int32_t nice)
{
	return LX_NICE_MAX + 1 - nice;
}

static int32_t nice_clamp(int32_t nice)
{
	return MAX(MIN(nice, LX_NICE_MAX), LX_NICE_MIN);
}

static bool limit_allows_nice(const struct task *target, int32_t nice)
{
	return (uint64_t)nice_to_rank(nice) <= task_limit(target, LX_RLIMIT_NICE);
}

static bool may_manage_any(const struct task *task, const struct task *target)
{
	return cred_capable_in(task->cred, target->cred->user_namespace, LX_CAP_SYS_NICE);
}

static bool has_same_owner(const struct task *task, const struct task *target)
{
	const user_id user = task->cred->user.effective;
	return user == target->cred->user.effective || user == target->cred->user.real;
}

/* No one slows down a task that has capabilities which they lack. */
static bool may_manage(const struct task *task, const struct task *target)
{
	const bool outranked = target->cred->capabilities.permitted & ~task->cred->capabilities.permitted;
	return (has_same_owner(task, target) && !outranked) || may_manage_any(task, target);
}

struct lx_sched_attr scheduling_get(const struct task *target)
{
	const struct scheduling *current = &target->attributes.scheduling;
	return (struct lx_sched_attr){
	        .policy = current->policy,
	        .flags = current->reset_on_fork ? LX_SCHED_FLAG_RESET_ON_FORK : 0,
	        .nice = current->nice,
	        .priority = current->priority,
	        .runtime_ns = current->runtime_ns,
	        .deadline_ns = current->deadline_ns,
	        .period_ns = current->period_ns,
	};
}

static bool reservation_is_valid(const struct scheduling *wanted)
{
	return wanted->runtime_ns >= RUNTIME_MIN_NS && wanted->runtime_ns <= wanted->deadline_ns &&
	       wanted->deadline_ns <= wanted->period_ns && wanted->period_ns >= PERIOD_MIN_NS &&
	       wanted->period_ns <= PERIOD_MAX_NS;
}

static int request_apply(const struct lx_sched_attr *request, struct scheduling *wanted)
{
	if (!policy_is_valid(request->policy) || (request->flags & ~(uint64_t)LX_SCHED_FLAG_ALL) ||
	    request->priority > LX_REALTIME_PRIORITY_MAX ||
	    policy_is_realtime(request->policy) != (request->priority != 0))
		return -EINVAL;
	if (request->flags & LX_SCHED_FLAG_UTIL_CLAMP) {
		LOG_UNSUPPORTED("utilisation clamps");
		return -EOPNOTSUPP;
	}

	wanted->policy = request->policy;
	wanted->priority = request->priority;
	wanted->reset_on_fork = request->flags & LX_SCHED_FLAG_RESET_ON_FORK;
	if (policy_is_fair(request->policy))
		wanted->nice = nice_clamp(request->nice);
	wanted->runtime_ns = wanted->deadline_ns = wanted->period_ns = 0;
	if (request->policy != LX_SCHED_DEADLINE)
		return 0;

	wanted->runtime_ns = request->runtime_ns;
	wanted->deadline_ns = request->deadline_ns;
	wanted->period_ns = request->period_ns ? request->period_ns : request->deadline_ns;
	return reservation_is_valid(wanted) ? 0 : -EINVAL;
}

static bool change_needs_privilege(const struct task *target, const struct scheduling *wanted)
{
	const struct scheduling *current = &target->attributes.scheduling;
	if (policy_is_realtime(wanted->policy)) {
		const uint64_t limit = task_limit(target, LX_RLIMIT_RTPRIO);
		if ((wanted->policy != current->policy && limit == 0) ||
		    wanted->priority > MAX(current->priority, limit))
			return true;
	}
	const bool leaves_idle = current->policy == LX_SCHED_IDLE && wanted->policy != LX_SCHED_IDLE;
	if ((wanted->nice < current->nice || leaves_idle) && !limit_allows_nice(target, wanted->nice))
		return true;
	return wanted->policy == LX_SCHED_DEADLINE || (current->reset_on_fork && !wanted->reset_on_fork);
}

int scheduling_set(const struct task *task, struct task *target, const struct lx_sched_attr *request)
{
	struct scheduling wanted = target->attributes.scheduling;
	TRY(request_apply(request, &wanted));
	if ((change_needs_privilege(target, &wanted) || !has_same_owner(task, target)) &&
	    !cred_capable(task->cred, LX_CAP_SYS_NICE))
		return -EPERM;
	if (!may_manage(task, target))
		return -EPERM;
	target->attributes.scheduling = wanted;
	return 0;
}

int scheduling_set_nice(const struct task *task, struct task *target, int32_t nice)
{
	nice = nice_clamp(nice);
	if (!has_same_owner(task, target) && !may_manage_any(task, target))
		return -EPERM;
	if (nice < target->attributes.scheduling.nice && !limit_allows_nice(target, nice) &&
	    !cred_capable(task->cred, LX_CAP_SYS_NICE))
		return -EACCES;
	if (!may_manage(task, target))
		return -EPERM;
	target->attributes.scheduling.nice = nice;
	return 0;
}

int scheduling_set_affinity(const struct task *task, struct task *target, struct cpu_mask wanted)
{
	if (!may_manage(task, target))
		return -EPERM;
	const struct cpu_mask all = cpu_mask_all();
	uint64_t any = 0;
	for (size_t i = 0; i < ARRAY_SIZE(all.words); i++) {
		wanted.words[i] &= all.words[i];
		any |= wanted.words[i];
	}
	if (!any)
		return -EINVAL;

	if (memcmp(&wanted, &all, sizeof all) != 0)
		vdso_stop_answering_getcpu();
	target->attributes.scheduling.affinity = wanted;
	return 0;
}

int scheduling_set_io_priority(const struct task *task, struct task *target, int32_t io_priority)
{
	const user_id owner = target->cred->user.real;
	if (owner != task->cred->user.real && owner != task->cred->user.effective &&
	    !cred_capable(task->cred, LX_CAP_SYS_NICE))
		return -EPERM;
	target->attributes.scheduling.io_priority = io_priority;
	return 0;
}

uint32_t task_cpu(const struct task *task)
{
	const struct cpu_mask *affinity = &task->attributes.scheduling.affinity;
	const uint32_t count = kernel.host->cpu_count;
	uint32_t cpu = task->pid->serial % count;
	while (!(affinity->words[cpu / 64] >> cpu % 64 & 1))
		cpu = (cpu + 1) % count;
	return cpu;
}
