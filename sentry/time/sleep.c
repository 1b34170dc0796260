#include "sentry/time/sleep.h"

#include "base/math.h"
#include "sentry/kernel/wait.h"
#include "sentry/time/clock.h"
#include "sentry/time/clock_id.h"

struct sleeper {
	struct interval_timer timer;
	struct task *task;
};

static void sleeper_expired(struct interval_timer *timer)
{
	task_wake(CONTAINER_OF(timer, struct sleeper, timer)->task);
}

/* Returns 0 once the clock has reached `end_ns`, or what is left of the time if a signal came first. */
static int64_t block_until(struct task *task, struct clock clock, int64_t end_ns)
{
	struct sleeper sleeper = {.task = task};
	interval_timer_init(&sleeper.timer, clock, sleeper_expired);
	interval_timer_set(&sleeper.timer, (struct timer_setting){.value_ns = end_ns}, true);

	while (sleeper.timer.running && interval_timer_collect(&sleeper.timer) == 0)
		if (task_block(task, DEADLINE_NEVER) < 0)
			break;

	const int64_t left_ns = interval_timer_get(&sleeper.timer).value_ns;
	interval_timer_cleanup(&sleeper.timer);
	return left_ns;
}

long sleep_until(struct task *task, struct clock clock, int64_t time_ns)
{
	return block_until(task, clock, time_ns) > 0 ? -ERESTARTNOHAND : 0;
}

/* `values[0]` is the clock's id, and the deadline is on that clock. */
static long sleep_resume(struct task *task, const struct restart_block *block)
{
	struct clock clock;
	TRY(clock_find(task, (int32_t)block->values[0], &clock));
	const int64_t left_ns = block_until(task, clock, block->deadline_ns);
	if (left_ns == 0)
		return 0;
	if (block->address.value)
		TRY(timespec_copy_out(task, block->address, left_ns));
	return task_restart_with(task, block);
}

long sleep_for(struct task *task, struct clock clock, int64_t duration_ns, guest_addr remaining_addr)
{
	/* Setting a clock does not change how long a sleep lasts. */
	if (!clock.pid)
		clock.id = LX_CLOCK_MONOTONIC;
	int64_t now_ns;
	TRY(clock_read(clock, &now_ns));
	const struct restart_block block = {.resume = sleep_resume,
	                                    .deadline_ns = add_saturating(now_ns, duration_ns),
	                                    .address = remaining_addr,
	                                    .values = {clock.id}};
	return sleep_resume(task, &block);
}
