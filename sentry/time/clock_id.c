#include "sentry/time/clock_id.h"

#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "sentry/time/timekeeper.h"

/* A negative id is the complement of a pid, then a bit for a thread, then two for what is counted. */
#define CPU_CLOCK_PID_SHIFT 3
#define CPU_CLOCK_PER_THREAD 4
#define CPU_CLOCK_MEASURE_MASK 3
#define CPU_CLOCK_USER_TIME 1
#define CPU_CLOCK_DESCRIPTOR 3

static struct pid *find_thread(const struct task *task, int32_t number)
{
	const struct task *thread = number == 0 ? task : task_find(task, number);
	return thread && thread->process == task->process ? thread->pid : NULL;
}

static struct pid *find_process(const struct task *task, int32_t number)
{
	if (number == 0 || number == task_id(task, task))
		return task->process->pid;
	const struct process *process = process_find(task, number);
	return process ? process->pid : NULL;
}

static int find_cpu_clock(const struct task *task, int32_t id, struct clock *out)
{
	const int32_t number = ~(id >> CPU_CLOCK_PID_SHIFT);
	const int32_t measure = id & CPU_CLOCK_MEASURE_MASK;
	const bool per_thread = id & CPU_CLOCK_PER_THREAD;
	struct pid *pid = per_thread ? find_thread(task, number) : find_process(task, number);
	if (!pid || measure == CPU_CLOCK_DESCRIPTOR)
		return -EINVAL;
	*out = (struct clock){id, pid, per_thread, measure == CPU_CLOCK_USER_TIME};
	return 0;
}

int clock_find(const struct task *task, int32_t id, struct clock *out)
{
	if (id < 0)
		return find_cpu_clock(task, id, out);

	struct clock clock = {.id = id, .per_thread = id == LX_CLOCK_THREAD_CPUTIME_ID};
	int64_t unused_ns;
	if (id == LX_CLOCK_PROCESS_CPUTIME_ID || id == LX_CLOCK_THREAD_CPUTIME_ID)
		clock.pid = clock.per_thread ? task->pid : task->process->pid;
	else if (!clock_derive(&(struct clock_offsets){0}, id, 0, &unused_ns))
		return -EINVAL;
	*out = clock;
	return 0;
}

int clock_find_for_timer(const struct task *task, int32_t id, struct clock *out)
{
	if (id == LX_CLOCK_MONOTONIC_RAW || clock_is_coarse(id))
		return -EOPNOTSUPP;
	if ((id == LX_CLOCK_REALTIME_ALARM || id == LX_CLOCK_BOOTTIME_ALARM) &&
	    !cred_capable(task->cred, LX_CAP_WAKE_ALARM))
		return -EPERM;
	return clock_find(task, id, out);
}

int clock_read(struct clock clock, int64_t *ns)
{
	if (!clock.pid)
		return system_clock_read(clock.id, ns) ? 0 : -EINVAL;

	const struct task *thread = clock.pid->task;
	if (clock.per_thread ? !thread || thread->life != TASK_ALIVE : !clock.pid->process)
		return -EINVAL;
	const struct usage usage = clock.per_thread ? task_usage(thread) : process_usage(clock.pid->process);
	*ns = usage.cpu.user_ns + (clock.user_time_only ? 0 : usage.cpu.system_ns);
	return 0;
}
