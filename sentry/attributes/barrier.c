#include "sentry/attributes/barrier.h"

#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"

static int make_trap(struct task *task, struct task *other)
{
	OWNED(task) *held = task_ref(other);
	const uint64_t trap_count = held->trap_count;
	platform_thread_interrupt(held->thread);
	while (held->trap_count == trap_count)
		TRY(wait_on_killable(task, &held->traps, WAIT_ANY_EVENT, DEADLINE_NEVER));
	return 0;
}

int barrier_on_running_tasks(struct task *task, const struct mm *mm)
{
	struct pid_namespace *root = task->pid->numbers[0].namespace;
	int32_t number = 0;
	for (const struct pid *pid; (pid = pid_find_from(root, number + 1));) {
		number = pid_number_in(root, pid);
		struct task *other = pid->task;
		if (other && other->activity == TASK_IN_WORKLOAD && (!mm || other->mm == mm))
			TRY(make_trap(task, other));
	}
	return 0;
}
