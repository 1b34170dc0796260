/* Scheduling policies, affinity, and barriers. */
#include "sentry/attributes/scheduling.h"
#include "base/fiber.h"
#include "base/math.h"
#include "sentry/attributes/barrier.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"
#include "syscall-table/handlers.h"

#define ROUND_ROBIN_SLICE_NS (100 * NS_PER_MS)
#define FAIR_SLICE_NS (4 * NS_PER_MS)

static int target_find(struct task *task, int32_t tid, struct task **out)
{
	if (tid < 0)
		return -EINVAL;
	struct task *target = tid == 0 ? task : task_find(task, tid);
	if (!target)
		return -ESRCH;
	*out = target;
	return 0;
}

/* With a negative `policy`, only the priority changes. */
static int set_priority(struct task *task, int32_t tid, int32_t policy, guest_addr priority_addr)
{
	if (tid < 0 || !priority_addr.value)
		return -EINVAL;
	uint32_t priority;
	struct task *target;
	TRY(copy_in(task, &priority, priority_addr, sizeof priority));
	TRY(target_find(task, tid, &target));

	const struct lx_sched_attr current = scheduling_get(target);
	struct lx_sched_attr request = {
	        .policy = current.policy, .flags = current.flags, .nice = current.nice, .priority = priority};
	if (policy >= 0) {
		request.policy = policy & ~LX_SCHED_RESET_ON_FORK;
		request.flags = policy & LX_SCHED_RESET_ON_FORK ? LX_SCHED_FLAG_RESET_ON_FORK : 0;
	}
	return scheduling_set(task, target, &request);
}

long sys_sched_setparam(struct task *task, int32_t tid, guest_addr priority_addr)
{
	return set_priority(task, tid, -1, priority_addr);
}

long sys_sched_setscheduler(struct task *task, int32_t tid, int32_t policy, guest_addr priority_addr)
{
	return policy < 0 ? -EINVAL : set_priority(task, tid, policy, priority_addr);
}

long sys_sched_getparam(struct task *task, int32_t tid, guest_addr priority_addr)
{
	if (!priority_addr.value)
		return -EINVAL;
	struct task *target;
	TRY(target_find(task, tid, &target));
	return copy_out(task, priority_addr, &target->attributes.scheduling.priority, sizeof(uint32_t));
}

long sys_sched_getscheduler(struct task *task, int32_t tid)
{
	struct task *target;
	TRY(target_find(task, tid, &target));
	const struct scheduling *scheduling = &target->attributes.scheduling;
	return scheduling->policy | (scheduling->reset_on_fork ? LX_SCHED_RESET_ON_FORK : 0);
}

/* For a size that it cannot take, Linux writes back the one that it knows. */
static int request_copy_in(struct task *task, guest_addr address, struct lx_sched_attr *request)
{
	uint32_t size;
	TRY(copy_in(task, &size, address, sizeof size));
	if (size == 0)
		size = LX_SCHED_ATTR_MIN_BYTES;
	const int result = size < LX_SCHED_ATTR_MIN_BYTES
	                           ? -E2BIG
	                           : copy_in_extensible(task, request, sizeof *request, address, size);
	if (result == -E2BIG)
		IGNORE(copy_out(task, address, &(uint32_t){sizeof *request}, sizeof size));
	return result;
}

long sys_sched_setattr(struct task *task, int32_t tid, guest_addr attributes_addr, uint32_t flags)
{
	if (!attributes_addr.value || tid < 0 || flags)
		return -EINVAL;
	struct lx_sched_attr request;
	struct task *target;
	TRY(request_copy_in(task, attributes_addr, &request));
	TRY(target_find(task, tid, &target));

	const struct lx_sched_attr current = scheduling_get(target);
	if (request.flags & LX_SCHED_FLAG_KEEP_POLICY) {
		request.policy = current.policy;
		request.flags = (request.flags & ~(uint64_t)LX_SCHED_FLAG_RESET_ON_FORK) | current.flags;
	}
	if (request.flags & LX_SCHED_FLAG_KEEP_PARAMS) {
		const uint64_t kept_flags = request.flags;
		request = current;
		request.flags = kept_flags;
	}
	return scheduling_set(task, target, &request);
}

long sys_sched_getattr(struct task *task, int32_t tid, guest_addr attributes_addr, uint32_t size,
                       uint32_t flags)
{
	if (!attributes_addr.value || size < LX_SCHED_ATTR_MIN_BYTES || size > LX_PAGE_SIZE || flags)
		return -EINVAL;
	struct task *target;
	TRY(target_find(task, tid, &target));
	struct lx_sched_attr shown = scheduling_get(target);
	shown.size = MIN(size, sizeof shown);
	if (policy_is_realtime(shown.policy) || shown.policy == LX_SCHED_DEADLINE)
		shown.nice = 0;
	return copy_out(task, attributes_addr, &shown, shown.size);
}

long sys_sched_get_priority_max(UNUSED struct task *task, int32_t policy)
{
	if (!policy_is_valid(policy))
		return -EINVAL;
	return policy_is_realtime(policy) ? LX_REALTIME_PRIORITY_MAX : 0;
}

long sys_sched_get_priority_min(UNUSED struct task *task, int32_t policy)
{
	return policy_is_valid(policy) ? policy_is_realtime(policy) : -EINVAL;
}

long sys_sched_rr_get_interval(struct task *task, int32_t tid, guest_addr interval_addr)
{
	struct task *target;
	TRY(target_find(task, tid, &target));
	const uint32_t policy = target->attributes.scheduling.policy;
	if (policy == LX_SCHED_FIFO || policy == LX_SCHED_DEADLINE)
		return timespec_copy_out(task, interval_addr, 0);
	return timespec_copy_out(task, interval_addr,
	                         policy == LX_SCHED_RR ? ROUND_ROBIN_SLICE_NS : FAIR_SLICE_NS);
}

/* The thread has left its processor by trapping. This lets other tasks go ahead in the kernel too. */
long sys_sched_yield(UNUSED struct task *task)
{
	fiber_yield();
	return 0;
}

static size_t cpu_mask_bytes(void)
{
	return align_up(kernel.host->cpu_count, 64) / 8;
}

long sys_sched_setaffinity(struct task *task, int32_t tid, uint32_t size, guest_addr mask_addr)
{
	struct cpu_mask mask = {0};
	struct task *target;
	TRY(copy_in(task, &mask, mask_addr, MIN(size, cpu_mask_bytes())));
	if (target_find(task, tid, &target) < 0)
		return -ESRCH;
	return scheduling_set_affinity(task, target, mask);
}

long sys_sched_getaffinity(struct task *task, int32_t tid, uint32_t size, guest_addr mask_addr)
{
	if (size < cpu_mask_bytes() || !is_aligned(size, sizeof(uint64_t)))
		return -EINVAL;
	struct task *target;
	if (target_find(task, tid, &target) < 0)
		return -ESRCH;
	TRY(copy_out(task, mask_addr, &target->attributes.scheduling.affinity, cpu_mask_bytes()));
	return cpu_mask_bytes();
}

long sys_getcpu(struct task *task, guest_addr cpu_addr, guest_addr node_addr)
{
	const uint32_t cpu = task_cpu(task);
	if (cpu_addr.value)
		TRY(copy_out(task, cpu_addr, &cpu, sizeof cpu));
	return node_addr.value ? copy_out_zeros(task, node_addr, sizeof cpu) : 0;
}

#define MEMBARRIER_COMMANDS                                                                                  \
	((2 * LX_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE - 1) | LX_MEMBARRIER_GET_REGISTRATIONS)

long sys_membarrier(struct task *task, int32_t command, uint32_t flags)
{
	if (flags)
		return -EINVAL;
	uint32_t *registrations = &task->process->attributes.barrier_registrations;
	switch (command) {
	case LX_MEMBARRIER_QUERY:
		return MEMBARRIER_COMMANDS;
	case LX_MEMBARRIER_GET_REGISTRATIONS:
		return *registrations;
	case LX_MEMBARRIER_REGISTER_GLOBAL_EXPEDITED:
	case LX_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED:
	case LX_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE:
		*registrations |= command;
		return 0;
	case LX_MEMBARRIER_GLOBAL:
	case LX_MEMBARRIER_GLOBAL_EXPEDITED:
		return barrier_on_running_tasks(task, NULL);
	case LX_MEMBARRIER_PRIVATE_EXPEDITED:
	case LX_MEMBARRIER_PRIVATE_EXPEDITED_SYNC_CORE:
		/* Each command's registration is the next bit. */
		return *registrations & command << 1 ? barrier_on_running_tasks(task, task->mm) : -EPERM;
	default:
		return -EINVAL;
	}
}
