#include "sentry/time/clock.h"

#include "base/math.h"
#include "sentry/mm/copy.h"
#include "sentry/time/timekeeper.h"

#define US_PER_SECOND 1000000

static int64_t known_clock_ns(int32_t id)
{
	int64_t ns;
	CHECK(system_clock_read(id, &ns));
	return ns;
}

int64_t realtime_now_ns(void)
{
	return known_clock_ns(LX_CLOCK_REALTIME);
}

int64_t boottime_now_ns(void)
{
	return known_clock_ns(LX_CLOCK_BOOTTIME);
}

static int64_t multiply_saturating(int64_t count, int64_t unit_ns)
{
	int64_t ns;
	if (multiply_overflows(count, unit_ns, &ns))
		return count > 0 ? INT64_MAX : INT64_MIN;
	return ns;
}

bool timespec_is_valid(struct lx_timespec time)
{
	return time.seconds >= 0 && time.nanoseconds >= 0 && time.nanoseconds < NS_PER_SECOND;
}

int64_t timespec_to_ns(struct lx_timespec time)
{
	return add_saturating(multiply_saturating(time.seconds, NS_PER_SECOND), time.nanoseconds);
}

struct lx_timespec timespec_from_ns(int64_t ns)
{
	const struct lx_timespec time = {ns / NS_PER_SECOND, ns % NS_PER_SECOND};
	if (time.nanoseconds < 0)
		return (struct lx_timespec){time.seconds - 1, time.nanoseconds + NS_PER_SECOND};
	return time;
}

struct lx_timeval timeval_from_ns(int64_t ns)
{
	const struct lx_timespec time = timespec_from_ns(ns);
	return (struct lx_timeval){time.seconds, time.nanoseconds / NS_PER_US};
}

int timespec_copy_in(struct task *task, guest_addr address, int64_t *ns)
{
	struct lx_timespec time;
	TRY(copy_in(task, &time, address, sizeof time));
	if (!timespec_is_valid(time))
		return -EINVAL;
	*ns = timespec_to_ns(time);
	return 0;
}

int timeval_copy_in(struct task *task, guest_addr address, int64_t *ns)
{
	struct lx_timeval time;
	TRY(copy_in(task, &time, address, sizeof time));
	if (time.seconds < 0 || time.microseconds < 0 || time.microseconds >= US_PER_SECOND)
		return -EINVAL;
	*ns = timespec_to_ns((struct lx_timespec){time.seconds, time.microseconds * NS_PER_US});
	return 0;
}

int timespec_copy_out(struct task *task, guest_addr address, int64_t ns)
{
	const struct lx_timespec time = timespec_from_ns(ns);
	return copy_out(task, address, &time, sizeof time);
}

int timeval_copy_out(struct task *task, guest_addr address, int64_t ns)
{
	const struct lx_timeval time = timeval_from_ns(ns);
	return copy_out(task, address, &time, sizeof time);
}

int64_t deadline_after(int64_t timeout_ns)
{
	/* The workload's clock leads the host's, which would turn a poll into a short sleep. */
	if (timeout_ns <= 0)
		return monotonic_now_ns();
	return add_saturating(workload_now_ns(), timeout_ns);
}

int64_t deadline_after_ms(int64_t timeout_ms)
{
	return timeout_ms < 0 ? DEADLINE_NEVER : deadline_after(multiply_saturating(timeout_ms, NS_PER_MS));
}

int64_t deadline_at_realtime(int64_t realtime_ns)
{
	if (realtime_ns == INT64_MAX)
		return DEADLINE_NEVER;
	return deadline_after(add_saturating(realtime_ns, -realtime_now_ns()));
}

int64_t deadline_remaining_ns(int64_t deadline_ns)
{
	const int64_t now_ns = workload_now_ns();
	return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

int deadline_copy_in(struct task *task, guest_addr timeout_addr, int64_t *deadline_ns)
{
	if (!timeout_addr.value) {
		*deadline_ns = DEADLINE_NEVER;
		return 0;
	}
	int64_t timeout_ns;
	TRY(timespec_copy_in(task, timeout_addr, &timeout_ns));
	*deadline_ns = deadline_after(timeout_ns);
	return 0;
}
