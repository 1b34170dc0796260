#include "sentry/time/process_timers.h"

#include "base/memory.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"

/* As on Linux, the next period begins to count only once the signal is delivered. */
static void alarm_dequeued(struct queued_signal *entry, UNUSED struct lx_siginfo *info)
{
	interval_timer_collect(&CONTAINER_OF(entry, struct itimer, signal)->timer);
}

static void alarm_expired(struct interval_timer *timer)
{
	struct itimer *itimer = CONTAINER_OF(timer, struct itimer, timer);
	if (!itimer->signal.queue)
		signal_send_queued(itimer->process, NULL, &itimer->signal);
}

static void cpu_itimer_expired(struct interval_timer *timer)
{
	interval_timer_collect(timer);
	signal_for_cpu_time(CONTAINER_OF(timer, struct itimer, timer)->process,
	                    timer->clock.user_time_only ? LX_SIGVTALRM : LX_SIGPROF);
}

static void itimers_init(struct process *process, struct itimer *itimers)
{
	struct itimer *real = &itimers[LX_ITIMER_REAL];
	interval_timer_init(&real->timer, (struct clock){.id = LX_CLOCK_MONOTONIC}, alarm_expired);
	real->process = process;
	real->signal = (struct queued_signal){.info = {.number = LX_SIGALRM, .code = LX_SI_KERNEL},
	                                      .dequeued = alarm_dequeued};

	for (int which = LX_ITIMER_VIRTUAL; which <= LX_ITIMER_PROF; which++) {
		const struct clock clock = {.pid = process->pid,
		                            .user_time_only = which == LX_ITIMER_VIRTUAL};
		interval_timer_init(&itimers[which].timer, clock, cpu_itimer_expired);
		itimers[which].process = process;
	}
}

int process_timers_get(struct process *process, struct process_timers **out)
{
	if (!process->attributes.timers) {
		struct process_timers *timers = memory_new(struct process_timers);
		if (!timers)
			return -ENOMEM;
		itimers_init(process, timers->itimers);
		process->attributes.timers = timers;
	}
	*out = process->attributes.timers;
	return 0;
}

void process_timers_free(struct process *process)
{
	struct process_timers *timers = process->attributes.timers;
	if (!timers)
		return;
	posix_timers_delete_all(process);
	for (size_t which = 0; which < ARRAY_SIZE(timers->itimers); which++) {
		signal_cancel_queued(&timers->itimers[which].signal);
		interval_timer_cleanup(&timers->itimers[which].timer);
	}
	memory_free(TAKE(process->attributes.timers));
}

struct timer_setting itimer_get(const struct process *process, int which)
{
	const struct process_timers *timers = process->attributes.timers;
	return timers ? interval_timer_get(&timers->itimers[which].timer) : (struct timer_setting){0};
}

int itimer_set(struct process *process, int which, struct timer_setting setting)
{
	if (setting.value_ns == 0 && !process->attributes.timers)
		return 0;
	if (setting.value_ns == 0 && which == LX_ITIMER_REAL)
		setting.interval_ns = 0;

	struct process_timers *timers;
	TRY(process_timers_get(process, &timers));
	interval_timer_set(&timers->itimers[which].timer, setting, false);
	return 0;
}

int timer_setting_copy_in(struct task *task, guest_addr address, struct timer_setting *out)
{
	struct lx_itimerspec given;
	TRY(copy_in(task, &given, address, sizeof given));
	if (!timespec_is_valid(given.value) || !timespec_is_valid(given.interval))
		return -EINVAL;
	*out = (struct timer_setting){timespec_to_ns(given.value), timespec_to_ns(given.interval)};
	return 0;
}

int timer_setting_copy_out(struct task *task, guest_addr address, struct timer_setting setting)
{
	const struct lx_itimerspec shown = {timespec_from_ns(setting.interval_ns),
	                                    timespec_from_ns(setting.value_ns)};
	return copy_out(task, address, &shown, sizeof shown);
}
