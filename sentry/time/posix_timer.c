/* POSIX timers. Each has at most one signal pending, and counts the expiries that pass meanwhile. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/time/clock_id.h"
#include "sentry/time/process_timers.h"

/* A periodic timer whose signal is ignored tries again no sooner than this. */
#define IGNORED_RETRY_NS (4 * NS_PER_MS)

struct posix_timer {
	int32_t id;
	RB_ENTRY(posix_timer) link;
	struct process *process;
	struct pid *thread; /* counted; NULL if the signal is for the process */
	struct interval_timer timer;
	struct queued_signal signal;
	int32_t last_overrun;
};

static int compare_timers(const struct posix_timer *a, const struct posix_timer *b)
{
	return COMPARE(a->id, b->id);
}

DEFINE_TREE(posix_timer_tree, posix_timer, link, compare_timers)

static void signal_dequeued(struct queued_signal *entry, struct lx_siginfo *info)
{
	struct posix_timer *timer = CONTAINER_OF(entry, struct posix_timer, signal);
	const uint64_t expiries = interval_timer_collect(&timer->timer);
	timer->last_overrun = expiries > 0 ? MIN(expiries - 1, INT32_MAX) : 0;
	info->timer.overrun = timer->last_overrun;
}

static void timer_expired(struct interval_timer *interval)
{
	struct posix_timer *timer = CONTAINER_OF(interval, struct posix_timer, timer);
	struct task *thread = timer->thread ? timer->thread->task : NULL;
	if (timer->signal.queue || (timer->thread && (!thread || thread->life != TASK_ALIVE)))
		return;
	if (signal_send_queued(timer->process, thread, &timer->signal))
		return;

	interval_timer_collect(interval);
	if (interval->running)
		timer_arm(&interval->wakeup,
		          MAX(interval->wakeup.deadline_ns, deadline_after(IGNORED_RETRY_NS)));
}

static int event_check(const struct task *task, const struct lx_sigevent *event, struct pid **thread)
{
	if (event->notify == LX_SIGEV_NONE)
		return 0;
	if (event->notify == LX_SIGEV_THREAD_ID) {
		const struct task *target = task_find(task, event->thread_id);
		if (!target || target->process != task->process)
			return -EINVAL;
		*thread = target->pid;
	} else if (event->notify != LX_SIGEV_SIGNAL && event->notify != LX_SIGEV_THREAD) {
		return -EINVAL;
	}
	return signal_is_valid(event->number) ? 0 : -EINVAL;
}

int posix_timer_create(struct task *task, struct clock clock, const struct lx_sigevent *event)
{
	struct pid *thread = NULL;
	if (event)
		TRY(event_check(task, event, &thread));
	struct process_timers *timers;
	if (process_timers_get(task->process, &timers) < 0 ||
	    timers->posix_timer_count >= MIN(task_limit(task, LX_RLIMIT_SIGPENDING), INT32_MAX))
		return -EAGAIN;
	struct posix_timer *timer = memory_new(struct posix_timer);
	if (!timer)
		return -EAGAIN;

	do
		timer->id = timers->next_id++ & INT32_MAX;
	while (RB_INSERT(posix_timer_tree, &timers->posix_timers, timer));
	timers->posix_timer_count++;

	timer->process = task->process;
	timer->thread = thread ? pid_ref(thread) : NULL;
	timer->signal.dequeued = signal_dequeued;
	timer->signal.is_for_cpu_time = clock.pid != NULL;
	timer->signal.info.number = event ? event->number : LX_SIGALRM;
	timer->signal.info.code = LX_SI_TIMER;
	timer->signal.info.timer.id = timer->id;
	timer->signal.info.timer.value = event ? event->value : (uint64_t)timer->id;
	const bool is_silent = event && event->notify == LX_SIGEV_NONE;
	interval_timer_init(&timer->timer, clock, is_silent ? NULL : timer_expired);
	return timer->id;
}

struct posix_timer *posix_timer_find(const struct process *process, int32_t id)
{
	struct process_timers *timers = process->attributes.timers;
	return timers ? RB_FIND(posix_timer_tree, &timers->posix_timers, &(struct posix_timer){.id = id})
	              : NULL;
}

void posix_timer_delete(struct posix_timer *timer)
{
	struct process_timers *timers = timer->process->attributes.timers;
	RB_REMOVE(posix_timer_tree, &timers->posix_timers, timer);
	timers->posix_timer_count--;
	signal_cancel_queued(&timer->signal);
	interval_timer_cleanup(&timer->timer);
	if (timer->thread)
		pid_unref(timer->thread);
	memory_free(timer);
}

void posix_timers_delete_all(struct process *process)
{
	struct process_timers *timers = process->attributes.timers;
	if (!timers)
		return;
	struct posix_timer *timer, *next;
	RB_FOREACH_SAFE (timer, posix_timer_tree, &timers->posix_timers, next)
		posix_timer_delete(timer);
}

int posix_timer_set(struct posix_timer *timer, struct timer_setting setting, bool absolute)
{
	int64_t unused_ns;
	if (clock_read(timer->timer.clock, &unused_ns) < 0)
		return -ESRCH;
	if (setting.value_ns == 0)
		setting.interval_ns = 0;
	timer->last_overrun = 0;
	interval_timer_set(&timer->timer, setting, absolute);
	return 0;
}

struct timer_setting posix_timer_get(const struct posix_timer *timer)
{
	return interval_timer_get(&timer->timer);
}

int32_t posix_timer_overrun(const struct posix_timer *timer)
{
	return timer->last_overrun;
}
