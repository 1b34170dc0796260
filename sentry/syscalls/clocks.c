/* Reading clocks, and sleeping. The clocks are the host's, so no one inside may set them. */
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"
#include "sentry/time/clock_id.h"
#include "sentry/time/sleep.h"
#include "sentry/time/timekeeper.h"
#include "syscall-table/handlers.h"

/* What Linux reports of a clock that nothing disciplines. */
#define UNSYNCHRONISED_ERROR_US 16000000
#define FREQUENCY_TOLERANCE (500 << 16)
#define DEFAULT_TIME_CONSTANT 2

long sys_clock_gettime(struct task *task, int32_t clock_id, guest_addr time_addr)
{
	struct clock clock;
	int64_t now_ns;
	TRY(clock_find(task, clock_id, &clock));
	TRY(clock_read(clock, &now_ns));
	return timespec_copy_out(task, time_addr, now_ns);
}

long sys_clock_getres(struct task *task, int32_t clock_id, guest_addr resolution_addr)
{
	struct clock clock;
	TRY(clock_find(task, clock_id, &clock));
	if (!resolution_addr.value)
		return 0;
	return timespec_copy_out(task, resolution_addr, clock_is_coarse(clock_id) ? COARSE_RESOLUTION_NS : 1);
}

long sys_gettimeofday(struct task *task, guest_addr time_addr, guest_addr zone_addr)
{
	if (time_addr.value)
		TRY(timeval_copy_out(task, time_addr, realtime_now_ns()));
	return zone_addr.value ? copy_out_zeros(task, zone_addr, sizeof(struct lx_timezone)) : 0;
}

long sys_time(struct task *task, guest_addr seconds_addr)
{
	const int64_t seconds = realtime_now_ns() / NS_PER_SECOND;
	if (seconds_addr.value)
		TRY(copy_out(task, seconds_addr, &seconds, sizeof seconds));
	return seconds;
}

long sys_clock_settime(struct task *task, int32_t clock_id, guest_addr time_addr)
{
	struct clock clock;
	TRY(clock_find(task, clock_id, &clock));
	if (clock_id > LX_CLOCK_REALTIME)
		return -EINVAL;
	int64_t time_ns;
	TRY(timespec_copy_in(task, time_addr, &time_ns));
	return -EPERM;
}

long sys_settimeofday(struct task *task, guest_addr time_addr, guest_addr zone_addr)
{
	int64_t time_ns;
	struct lx_timezone zone;
	if (time_addr.value)
		TRY(timeval_copy_in(task, time_addr, &time_ns));
	if (zone_addr.value)
		TRY(copy_in(task, &zone, zone_addr, sizeof zone));
	return -EPERM;
}

static int modes_check_read_only(uint32_t modes)
{
	if (!(modes & LX_ADJ_ADJTIME))
		return modes ? -EPERM : 0;
	if (!(modes & LX_ADJ_OFFSET_SINGLESHOT))
		return -EINVAL;
	return modes & LX_ADJ_OFFSET_READONLY ? 0 : -EPERM;
}

long sys_clock_adjtime(struct task *task, int32_t clock_id, guest_addr timex_addr)
{
	struct lx_timex request;
	struct clock clock;
	TRY(copy_in(task, &request, timex_addr, sizeof request));
	TRY(clock_find(task, clock_id, &clock));
	if (clock_id != LX_CLOCK_REALTIME)
		return -EOPNOTSUPP;
	TRY(modes_check_read_only(request.modes));

	int64_t tai_ns;
	TRY(clock_read((struct clock){.id = LX_CLOCK_TAI}, &tai_ns));
	const int64_t now_ns = realtime_now_ns();
	const struct lx_timex state = {
	        .modes = request.modes,
	        .maximum_error_us = UNSYNCHRONISED_ERROR_US,
	        .estimated_error_us = UNSYNCHRONISED_ERROR_US,
	        .status = LX_STA_UNSYNC,
	        .constant = DEFAULT_TIME_CONSTANT,
	        .precision_us = 1,
	        .tolerance = FREQUENCY_TOLERANCE,
	        .time = timeval_from_ns(now_ns),
	        .tick_us = NS_PER_TICK / NS_PER_US,
	        .tai_seconds = (tai_ns - now_ns + NS_PER_SECOND / 2) / NS_PER_SECOND,
	};
	TRY(copy_out(task, timex_addr, &state, sizeof state));
	return LX_TIME_ERROR;
}

long sys_adjtimex(struct task *task, guest_addr timex_addr)
{
	return sys_clock_adjtime(task, LX_CLOCK_REALTIME, timex_addr);
}

long sys_clock_nanosleep(struct task *task, int32_t clock_id, uint32_t flags, guest_addr time_addr,
                         guest_addr remaining_addr)
{
	if (clock_id == LX_CLOCK_THREAD_CPUTIME_ID)
		return -EOPNOTSUPP;
	struct clock clock;
	int64_t time_ns;
	TRY(clock_find_for_timer(task, clock_id, &clock));
	TRY(timespec_copy_in(task, time_addr, &time_ns));
	if (clock.per_thread && clock.pid == task->pid)
		return -EINVAL;

	if (flags & LX_TIMER_ABSTIME)
		return sleep_until(task, clock, time_ns);
	return sleep_for(task, clock, time_ns, remaining_addr);
}

long sys_nanosleep(struct task *task, guest_addr duration_addr, guest_addr remaining_addr)
{
	return sys_clock_nanosleep(task, LX_CLOCK_MONOTONIC, 0, duration_addr, remaining_addr);
}
