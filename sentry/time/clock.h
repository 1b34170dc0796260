/*
 * The clocks that the workload sees, and times that it passes in, which are distrusted. Its CLOCK_MONOTONIC
 * is the host's, on which all deadlines are counted. Arithmetic saturates, so a huge timeout is
 * DEADLINE_NEVER.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/time.h"
#include "base/error.h"
#include "base/timer.h"

struct task;

#define NS_PER_TICK (NS_PER_SECOND / LX_USER_HZ)

/* Called once at boot. `tsc_is_host_clock`: the host's own clock source is the TSC. Makes the vDSO. */
MUST_CHECK int time_init(bool tsc_is_host_clock);

int64_t realtime_now_ns(void);
/* CLOCK_BOOTTIME: /proc/uptime, and the start times of processes. */
int64_t boottime_now_ns(void);

bool timespec_is_valid(struct lx_timespec time);
int64_t timespec_to_ns(struct lx_timespec time);
struct lx_timespec timespec_from_ns(int64_t ns);
struct lx_timeval timeval_from_ns(int64_t ns);

/* Each fails with -EFAULT, or with -EINVAL for a negative time or a fraction that is out of range. */
MUST_CHECK int timespec_copy_in(struct task *task, guest_addr address, int64_t *ns);
MUST_CHECK int timeval_copy_in(struct task *task, guest_addr address, int64_t *ns);
MUST_CHECK int timespec_copy_out(struct task *task, guest_addr address, int64_t ns);
MUST_CHECK int timeval_copy_out(struct task *task, guest_addr address, int64_t ns);

int64_t deadline_after(int64_t timeout_ns);
/* DEADLINE_NEVER for a negative timeout, as poll has it. */
int64_t deadline_after_ms(int64_t timeout_ms);
/* When CLOCK_REALTIME will read `realtime_ns`, unless the host sets it meanwhile. */
int64_t deadline_at_realtime(int64_t realtime_ns);
/* Never negative. */
int64_t deadline_remaining_ns(int64_t deadline_ns);
/* From a timespec that holds a timeout. DEADLINE_NEVER for NULL. */
MUST_CHECK int deadline_copy_in(struct task *task, guest_addr timeout_addr, int64_t *deadline_ns);
