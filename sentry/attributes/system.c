#include "sentry/attributes/system.h"

#include <string.h>

#include "base/math.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/limits/memory_watch.h"
#include "sentry/time/clock.h"

#define LOAD_ONE (1ULL << LOAD_FRACTION_BITS)
#define LOAD_STEP_NS (5 * NS_PER_SECOND)
/* After this many steps, nothing is left of an old average. */
#define LOAD_MAX_STEPS 2048

struct cpu_time kernel_cpu_time(void)
{
	struct cpu_time total = kernel.system.ended_threads;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init)) {
		if (!pid->task || !pid->task->thread)
			continue;
		const struct cpu_time used = platform_thread_cpu_time(pid->task->thread);
		total.user_ns += used.user_ns;
		total.system_ns += used.system_ns;
	}
	return total;
}

/* The time since the last update counts as evenly busy, since nothing wakes to sample it. */
static void loads_update(struct system_state *state, int64_t now_ns)
{
	/* What one step keeps: e to the power of -5 s over 1, 5 and 15 minutes. */
	static const uint64_t kept[LOAD_AVERAGE_COUNT] = {60296, 64453, 65173};

	const struct cpu_time used = kernel_cpu_time();
	const int64_t busy_ns = used.user_ns + used.system_ns;
	const int64_t elapsed_ns = now_ns - state->loads_updated_ns;
	const uint64_t load = (uint64_t)MAX(busy_ns - state->loads_busy_ns, 0) / (elapsed_ns / LOAD_ONE);
	const int64_t steps = MIN(elapsed_ns / LOAD_STEP_NS, LOAD_MAX_STEPS);
	for (size_t i = 0; i < LOAD_AVERAGE_COUNT; i++)
		for (int64_t step = 0; step < steps; step++)
			state->loads[i] =
			        (state->loads[i] * kept[i] + load * (LOAD_ONE - kept[i])) / LOAD_ONE;
	state->loads_updated_ns = now_ns;
	state->loads_busy_ns = busy_ns;
}

void load_averages(uint64_t out[LOAD_AVERAGE_COUNT])
{
	struct system_state *state = &kernel.system;
	const int64_t now_ns = boottime_now_ns();
	state->loads_updated_ns = MAX(state->loads_updated_ns, kernel.init->start_ns);
	if (now_ns - state->loads_updated_ns >= LOAD_STEP_NS)
		loads_update(state, now_ns);
	memcpy(out, state->loads, sizeof state->loads);
}

struct memory_totals system_memory(const struct task *viewer)
{
	const uint64_t limit_bytes = limit_group_effective(viewer->limits).memory_bytes;
	const uint64_t total_bytes = MIN(limit_bytes ? limit_bytes : UINT64_MAX, kernel.host->memory_bytes);
	const uint64_t used_bytes = memory_watch_used_bytes(viewer->limits);
	return (struct memory_totals){total_bytes, total_bytes - MIN(used_bytes, total_bytes)};
}
