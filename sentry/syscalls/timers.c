/* Interval timers, POSIX timers and timerfds. */
#include "base/math.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"
#include "sentry/time/clock_id.h"
#include "sentry/time/process_timers.h"
#include "sentry/time/timerfd.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

static int itimer_check(int32_t which)
{
	return which >= LX_ITIMER_REAL && which <= LX_ITIMER_PROF ? 0 : -EINVAL;
}

static int itimer_copy_out(struct task *task, guest_addr address, struct timer_setting setting)
{
	/* A timer that still runs never reads as zero. */
	const int64_t value_ns = setting.value_ns > 0 ? MAX(setting.value_ns, NS_PER_US) : 0;
	const struct lx_itimerval shown = {timeval_from_ns(setting.interval_ns), timeval_from_ns(value_ns)};
	return copy_out(task, address, &shown, sizeof shown);
}

long sys_getitimer(struct task *task, int32_t which, guest_addr setting_addr)
{
	TRY(itimer_check(which));
	return itimer_copy_out(task, setting_addr, itimer_get(task->process, which));
}

long sys_setitimer(struct task *task, int32_t which, guest_addr setting_addr, guest_addr old_addr)
{
	struct timer_setting setting = {0};
	if (setting_addr.value) {
		TRY(timeval_copy_in(task, setting_addr, &setting.interval_ns));
		TRY(timeval_copy_in(task, GUEST_OFFSET(setting_addr, offsetof(struct lx_itimerval, value)),
		                    &setting.value_ns));
	}
	TRY(itimer_check(which));
	const struct timer_setting old = itimer_get(task->process, which);
	TRY(itimer_set(task->process, which, setting));
	return old_addr.value ? itimer_copy_out(task, old_addr, old) : 0;
}

long sys_alarm(struct task *task, uint32_t seconds)
{
	const int64_t left_ns = itimer_get(task->process, LX_ITIMER_REAL).value_ns;
	TRY(itimer_set(task->process, LX_ITIMER_REAL,
	               (struct timer_setting){.value_ns = seconds * NS_PER_SECOND}));
	if (left_ns == 0)
		return 0;
	const int64_t rounded = add_saturating(left_ns, NS_PER_SECOND / 2) / NS_PER_SECOND;
	return (uint32_t)MAX(rounded, 1);
}

long sys_timer_create(struct task *task, int32_t clock_id, guest_addr event_addr, guest_addr id_addr)
{
	struct lx_sigevent event;
	if (event_addr.value)
		TRY(copy_in(task, &event, event_addr, sizeof event));
	struct clock clock;
	TRY(clock_find_for_timer(task, clock_id, &clock));

	const int32_t id = TRY(posix_timer_create(task, clock, event_addr.value ? &event : NULL));
	const int result = copy_out(task, id_addr, &id, sizeof id);
	if (result < 0)
		posix_timer_delete(posix_timer_find(task->process, id));
	return result;
}

long sys_timer_settime(struct task *task, int32_t id, uint32_t flags, guest_addr setting_addr,
                       guest_addr old_addr)
{
	if (!setting_addr.value)
		return -EINVAL;
	struct timer_setting setting;
	TRY(timer_setting_copy_in(task, setting_addr, &setting));
	struct posix_timer *timer = posix_timer_find(task->process, id);
	if (!timer)
		return -EINVAL;

	const struct timer_setting old = posix_timer_get(timer);
	TRY(posix_timer_set(timer, setting, flags & LX_TIMER_ABSTIME));
	return old_addr.value ? timer_setting_copy_out(task, old_addr, old) : 0;
}

long sys_timer_gettime(struct task *task, int32_t id, guest_addr setting_addr)
{
	const struct posix_timer *timer = posix_timer_find(task->process, id);
	return timer ? timer_setting_copy_out(task, setting_addr, posix_timer_get(timer)) : -EINVAL;
}

long sys_timer_getoverrun(struct task *task, int32_t id)
{
	const struct posix_timer *timer = posix_timer_find(task->process, id);
	return timer ? posix_timer_overrun(timer) : -EINVAL;
}

long sys_timer_delete(struct task *task, int32_t id)
{
	struct posix_timer *timer = posix_timer_find(task->process, id);
	if (!timer)
		return -EINVAL;
	posix_timer_delete(timer);
	return 0;
}

long sys_timerfd_create(struct task *task, int32_t clock_id, uint32_t flags)
{
	const bool is_offered = clock_id == LX_CLOCK_REALTIME || clock_id == LX_CLOCK_MONOTONIC ||
	                        (clock_id >= LX_CLOCK_BOOTTIME && clock_id <= LX_CLOCK_BOOTTIME_ALARM);
	if (!is_offered || (flags & ~(LX_TFD_NONBLOCK | LX_TFD_CLOEXEC)))
		return -EINVAL;
	struct clock clock;
	TRY(clock_find_for_timer(task, clock_id, &clock));

	OWNED(file) *file = NULL;
	TRY(timerfd_new(task, clock, flags & LX_TFD_NONBLOCK, &file));
	return fd_add(task, file, flags & LX_TFD_CLOEXEC);
}

long sys_timerfd_settime(struct task *task, int32_t fd, uint32_t flags, guest_addr setting_addr,
                         guest_addr old_addr)
{
	struct timer_setting setting;
	TRY(timer_setting_copy_in(task, setting_addr, &setting));
	if (flags & ~(LX_TIMER_ABSTIME | LX_TFD_TIMER_CANCEL_ON_SET))
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	struct timerfd *timerfd = timerfd_of(file);
	if (!timerfd)
		return -EINVAL;

	const struct timer_setting old = timerfd_get(timerfd);
	timerfd_set(timerfd, setting, flags);
	return old_addr.value ? timer_setting_copy_out(task, old_addr, old) : 0;
}

long sys_timerfd_gettime(struct task *task, int32_t fd, guest_addr setting_addr)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	const struct timerfd *timerfd = timerfd_of(file);
	return timerfd ? timer_setting_copy_out(task, setting_addr, timerfd_get(timerfd)) : -EINVAL;
}
