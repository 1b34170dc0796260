/* The timers by which a process has itself signalled: setitimer's three, and POSIX timers. */
#pragma once

#include "abi/signal.h"
#include "abi/time.h"
#include "base/error.h"
#include "sentry/signal/state.h"
#include "sentry/time/interval_timer.h"

struct process;
struct task;

struct itimer {
	struct interval_timer timer;
	struct process *process;
	struct queued_signal signal;
};

struct process_timers {
	struct itimer itimers[LX_ITIMER_PROF + 1];
	RB_HEAD(posix_timer_tree, posix_timer) posix_timers;
	uint32_t posix_timer_count;
	uint32_t next_id;
};

/* Makes them on first use. */
MUST_CHECK int process_timers_get(struct process *process, struct process_timers **out);
void process_timers_free(struct process *process);

/* `which` is LX_ITIMER_*. */
struct timer_setting itimer_get(const struct process *process, int which);
MUST_CHECK int itimer_set(struct process *process, int which, struct timer_setting setting);

struct posix_timer;

/* `event` is distrusted, or NULL for SIGALRM. Returns the timer's id. */
MUST_CHECK int posix_timer_create(struct task *task, struct clock clock, const struct lx_sigevent *event);
/* Borrowed; NULL if there is none. */
struct posix_timer *posix_timer_find(const struct process *process, int32_t id);
void posix_timer_delete(struct posix_timer *timer);
void posix_timers_delete_all(struct process *process);

MUST_CHECK int posix_timer_set(struct posix_timer *timer, struct timer_setting setting, bool absolute);
struct timer_setting posix_timer_get(const struct posix_timer *timer);
/* Of the signal that was delivered last. */
int32_t posix_timer_overrun(const struct posix_timer *timer);

/* A struct itimerspec, which is distrusted. */
MUST_CHECK int timer_setting_copy_in(struct task *task, guest_addr address, struct timer_setting *out);
MUST_CHECK int timer_setting_copy_out(struct task *task, guest_addr address, struct timer_setting setting);
