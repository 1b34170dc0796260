#include "sentry/time/interval_timer.h"

#include "base/math.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/time/clock.h"
#include "sentry/time/clock_id.h"

/* Nothing tells us when a processor clock reaches a value, so it is read again when it first could have. */
#define CPU_CHECK_MIN_NS NS_PER_MS
#define CPU_CHECK_IDLE_MAX_NS (128 * NS_PER_MS)

static int read_now(const struct interval_timer *timer, int64_t *ns)
{
	if (timer->relative && !timer->clock.pid)
		return clock_read((struct clock){.id = LX_CLOCK_MONOTONIC}, ns);
	return clock_read(timer->clock, ns);
}

static int64_t cpu_check_delay_ns(struct interval_timer *timer, int64_t now_ns)
{
	const bool stood_still = now_ns == timer->last_reading_ns && timer->idle_delay_ns > 0;
	timer->idle_delay_ns =
	        stood_still ? MIN(2 * timer->idle_delay_ns, CPU_CHECK_IDLE_MAX_NS) : CPU_CHECK_MIN_NS;
	timer->last_reading_ns = now_ns;

	const int64_t top_speed = timer->clock.per_thread ? 1 : kernel.host->cpu_count;
	return MAX((timer->expiry_ns - now_ns) / top_speed, timer->idle_delay_ns);
}

static void wakeup_schedule(struct interval_timer *timer, int64_t now_ns)
{
	int64_t delay_ns = timer->expiry_ns - now_ns;
	if (timer->clock.pid && delay_ns > 0)
		delay_ns = cpu_check_delay_ns(timer, now_ns);
	if (timer->expired)
		timer_arm(&timer->wakeup, deadline_after(delay_ns));
}

static void stop(struct interval_timer *timer)
{
	timer->running = false;
	timer_cancel(&timer->wakeup);
}

static void wakeup_expired(struct timer *wakeup)
{
	struct interval_timer *timer = CONTAINER_OF(wakeup, struct interval_timer, wakeup);
	int64_t now_ns;
	if (read_now(timer, &now_ns) < 0)
		stop(timer);
	else if (now_ns < timer->expiry_ns)
		wakeup_schedule(timer, now_ns);
	else
		timer->expired(timer);
}

void interval_timer_init(struct interval_timer *timer, struct clock clock,
                         void (*expired)(struct interval_timer *timer))
{
	*timer =
	        (struct interval_timer){.clock = clock, .expired = expired, .wakeup.expired = wakeup_expired};
	if (clock.pid)
		pid_ref(clock.pid);
}

void interval_timer_cleanup(struct interval_timer *timer)
{
	stop(timer);
	if (timer->clock.pid)
		pid_unref(TAKE(timer->clock.pid));
}

void interval_timer_set(struct interval_timer *timer, struct timer_setting setting, bool absolute)
{
	stop(timer);
	timer->relative = !absolute;
	timer->interval_ns = setting.interval_ns;
	int64_t now_ns;
	if (setting.value_ns == 0 || read_now(timer, &now_ns) < 0)
		return;

	timer->running = true;
	timer->expiry_ns = absolute ? setting.value_ns : add_saturating(now_ns, setting.value_ns);
	timer->idle_delay_ns = 0;
	wakeup_schedule(timer, now_ns);
}

/* For a periodic timer whose expiry has passed. */
static int64_t until_next_period_ns(const struct interval_timer *timer, int64_t now_ns)
{
	return timer->interval_ns - (now_ns - timer->expiry_ns) % timer->interval_ns;
}

struct timer_setting interval_timer_get(const struct interval_timer *timer)
{
	struct timer_setting setting = {.interval_ns = timer->interval_ns};
	int64_t now_ns;
	if (!timer->running || read_now(timer, &now_ns) < 0)
		return setting;

	if (now_ns < timer->expiry_ns)
		setting.value_ns = timer->expiry_ns - now_ns;
	else if (timer->interval_ns > 0)
		setting.value_ns = until_next_period_ns(timer, now_ns);
	return setting;
}

static bool is_due_at(const struct interval_timer *timer, int64_t *now_ns)
{
	return timer->running && read_now(timer, now_ns) == 0 && *now_ns >= timer->expiry_ns;
}

bool interval_timer_is_due(const struct interval_timer *timer)
{
	int64_t now_ns;
	return is_due_at(timer, &now_ns);
}

uint64_t interval_timer_collect(struct interval_timer *timer)
{
	int64_t now_ns;
	if (!is_due_at(timer, &now_ns)) {
		/* The clock may have been set back since `expired` was called. */
		if (timer->running && timer->expired && !timer->wakeup.armed)
			timer_arm(&timer->wakeup, deadline_after(0));
		return 0;
	}
	if (timer->interval_ns == 0) {
		stop(timer);
		return 1;
	}

	const uint64_t count = 1 + (uint64_t)((now_ns - timer->expiry_ns) / timer->interval_ns);
	timer->expiry_ns = add_saturating(now_ns, until_next_period_ns(timer, now_ns));
	wakeup_schedule(timer, now_ns);
	return count;
}
