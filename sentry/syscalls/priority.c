/* Nice values and I/O priorities, of one task or of all in a group or of a user. */
#include "base/math.h"
#include "sentry/attributes/scheduling.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "syscall-table/handlers.h"

/* Nice values that share one I/O priority level. */
#define NICE_PER_IO_LEVEL 5

/* `visit` does not block. `result` starts as -ESRCH. */
struct visitor {
	void (*visit)(struct visitor *visitor, struct task *target);
	struct task *task;
	int32_t value;
	int32_t result;
};

static void visit_group(struct visitor *visitor, const struct process_group *group)
{
	struct process *process;
	struct task *target;
	GROUP_FOR_EACH_PROCESS (process, group) {
		PROCESS_FOR_EACH_TASK (target, process) {
			visitor->visit(visitor, target);
		}
	}
}

static void visit_user(struct visitor *visitor, user_id user)
{
	struct pid_namespace *namespace = task_pid_namespace(visitor->task);
	struct pid *pid;
	PID_FOR_EACH (pid, namespace) {
		if (pid->task && pid->task->cred->user.real == user)
			visitor->visit(visitor, pid->task);
	}
}

static long visit_tasks(struct visitor visitor, int64_t which, int32_t who)
{
	struct task *task = visitor.task;
	visitor.result = -ESRCH;
	if (which == LX_PRIO_PROCESS) {
		struct task *target = who == 0 ? task : task_find(task, who);
		if (target)
			visitor.visit(&visitor, target);
	} else if (which == LX_PRIO_PGRP) {
		const struct process_group *group =
		        who == 0 ? task->process->group : process_group_find(task, who);
		if (group)
			visit_group(&visitor, group);
	} else if (which == LX_PRIO_USER) {
		visit_user(&visitor, who == 0 ? task->cred->user.real
		                              : id_to_kernel(task->cred->user_namespace, ID_USER, who));
	} else {
		return -EINVAL;
	}
	return visitor.result;
}

/* A failure for any task is the call's. */
static void note_result(struct visitor *visitor, int result)
{
	if (result < 0 || visitor->result == -ESRCH)
		visitor->result = result;
}

static void get_highest_rank(struct visitor *visitor, struct task *target)
{
	const int32_t rank = nice_to_rank(target->attributes.scheduling.nice);
	visitor->result = MAX(visitor->result, rank);
}

static void set_nice(struct visitor *visitor, struct task *target)
{
	note_result(visitor, scheduling_set_nice(visitor->task, target, visitor->value));
}

long sys_getpriority(struct task *task, int32_t which, int32_t who)
{
	return visit_tasks((struct visitor){.visit = get_highest_rank, .task = task}, which, who);
}

long sys_setpriority(struct task *task, int32_t which, int32_t who, int32_t nice)
{
	return visit_tasks((struct visitor){.visit = set_nice, .task = task, .value = nice}, which, who);
}

static int32_t io_priority_in_effect(const struct scheduling *scheduling)
{
	if (scheduling->io_priority >> LX_IOPRIO_CLASS_SHIFT != LX_IOPRIO_CLASS_NONE)
		return scheduling->io_priority;
	int32_t class = LX_IOPRIO_CLASS_BE;
	if (scheduling->policy == LX_SCHED_IDLE)
		class = LX_IOPRIO_CLASS_IDLE;
	else if (policy_is_realtime(scheduling->policy) || scheduling->policy == LX_SCHED_DEADLINE)
		class = LX_IOPRIO_CLASS_RT;
	return class << LX_IOPRIO_CLASS_SHIFT | (scheduling->nice - LX_NICE_MIN) / NICE_PER_IO_LEVEL;
}

static void get_own_io_priority(struct visitor *visitor, struct task *target)
{
	visitor->result = target->attributes.scheduling.io_priority;
}

static void get_best_io_priority(struct visitor *visitor, struct task *target)
{
	const int32_t priority = io_priority_in_effect(&target->attributes.scheduling);
	if (visitor->result < 0 || priority < visitor->result)
		visitor->result = priority;
}

static void set_io_priority(struct visitor *visitor, struct task *target)
{
	note_result(visitor, scheduling_set_io_priority(visitor->task, target, visitor->value));
}

long sys_ioprio_get(struct task *task, int32_t which, int32_t who)
{
	const int64_t scope = (int64_t)which - 1;
	const struct visitor visitor = {
	        .visit = scope == LX_PRIO_PROCESS ? get_own_io_priority : get_best_io_priority, .task = task};
	return visit_tasks(visitor, scope, who);
}

long sys_ioprio_set(struct task *task, int32_t which, int32_t who, int32_t priority)
{
	const int32_t class = priority >> LX_IOPRIO_CLASS_SHIFT & LX_IOPRIO_CLASS_MASK;
	if (class > LX_IOPRIO_CLASS_IDLE ||
	    (class == LX_IOPRIO_CLASS_NONE && (priority & LX_IOPRIO_LEVEL_MASK)))
		return -EINVAL;
	if (class == LX_IOPRIO_CLASS_RT && !cred_capable(task->cred, LX_CAP_SYS_NICE) &&
	    !cred_capable(task->cred, LX_CAP_SYS_ADMIN))
		return -EPERM;
	return visit_tasks((struct visitor){.visit = set_io_priority, .task = task, .value = priority},
	                   (int64_t)which - 1, who);
}
