#include "base/timer.h"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>

#include "base/events.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/math.h"

static int timer_compare(const struct timer *a, const struct timer *b)
{
	if (a->deadline_ns != b->deadline_ns)
		return COMPARE(a->deadline_ns, b->deadline_ns);
	return COMPARE((uintptr_t)a, (uintptr_t)b);
}

static RB_HEAD(timer_tree, timer) ordinary_timers, urgent_timers;
DEFINE_TREE(timer_tree, timer, link, timer_compare)

static struct host_watch alarm_watch = {.fd = -1};
/* When the host's timer goes off. Cancelling leaves it set, since most timeouts are soon armed again. */
static int64_t alarm_ns = DEADLINE_NEVER;

int64_t monotonic_now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void alarm_advance(int64_t deadline_ns)
{
	if (deadline_ns >= alarm_ns)
		return;
	alarm_ns = deadline_ns;
	const int64_t at_ns = MAX(deadline_ns, 1);
	const struct itimerspec setting = {.it_value = {at_ns / NS_PER_SECOND, at_ns % NS_PER_SECOND}};
	host_call(SYS_timerfd_settime, alarm_watch.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

static struct timer_tree *tree_of(const struct timer *timer)
{
	return timer->is_urgent ? &urgent_timers : &ordinary_timers;
}

void timer_cancel(struct timer *timer)
{
	if (timer->armed)
		RB_REMOVE(timer_tree, tree_of(timer), timer);
	timer->armed = false;
}

void timer_arm(struct timer *timer, int64_t deadline_ns)
{
	timer_cancel(timer);
	timer->deadline_ns = deadline_ns;
	timer->armed = true;
	RB_INSERT(timer_tree, tree_of(timer), timer);
	alarm_advance(deadline_ns);
}

/* The next to expire, or NULL. */
static struct timer *timer_first(int64_t now_ns)
{
	struct timer *urgent = RB_MIN(timer_tree, &urgent_timers);
	struct timer *ordinary = RB_MIN(timer_tree, &ordinary_timers);
	return urgent && (!ordinary || urgent->deadline_ns <= MAX(now_ns, ordinary->deadline_ns)) ? urgent
	                                                                                          : ordinary;
}

/* The workload chooses how many timers are due and what each costs, so a round has a bound. */
static void alarm_ready(UNUSED struct host_watch *watch, UNUSED uint32_t events)
{
	const int64_t start_ns = monotonic_now_ns();
	struct timer *first;
	for (bool is_over = false; (first = timer_first(start_ns)) && first->deadline_ns <= start_ns;) {
		if (is_over) {
			kernel_give_way();
			break;
		}
		timer_cancel(first);
		first->expired(first);
		is_over = monotonic_now_ns() - start_ns >= ROUND_MAX_NS;
	}
	alarm_ns = DEADLINE_NEVER;
	if (first)
		alarm_advance(first->deadline_ns);
}

int timers_init(void)
{
	alarm_watch.fd = TRY(host_call(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
	alarm_watch.ready = alarm_ready;
	return host_watch_add(&alarm_watch, EPOLLIN | EPOLLET);
}
