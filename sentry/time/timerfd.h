/* Timers that are read and polled as files. */
#pragma once

#include "base/error.h"
#include "sentry/time/interval_timer.h"

struct file;
struct task;
struct timerfd;

MUST_CHECK int timerfd_new(struct task *task, struct clock clock, bool nonblocking, struct file **out);
/* Borrowed from the file; NULL if it is no timerfd. */
struct timerfd *timerfd_of(const struct file *file);

/* `flags` are timerfd_settime's. */
void timerfd_set(struct timerfd *timerfd, struct timer_setting setting, uint32_t flags);
struct timer_setting timerfd_get(const struct timerfd *timerfd);
