/* Clocks and timers. */
#pragma once

#include "abi/types.h"

#define LX_CLOCK_REALTIME 0
#define LX_CLOCK_MONOTONIC 1
#define LX_CLOCK_PROCESS_CPUTIME_ID 2
#define LX_CLOCK_THREAD_CPUTIME_ID 3
#define LX_CLOCK_MONOTONIC_RAW 4
#define LX_CLOCK_REALTIME_COARSE 5
#define LX_CLOCK_MONOTONIC_COARSE 6
#define LX_CLOCK_BOOTTIME 7
#define LX_CLOCK_REALTIME_ALARM 8
#define LX_CLOCK_BOOTTIME_ALARM 9
#define LX_CLOCK_TAI 11

#define LX_TIMER_ABSTIME 1U
/* Clock ticks in a second: AT_CLKTCK. */
#define LX_USER_HZ 100

#define LX_ITIMER_REAL 0
#define LX_ITIMER_VIRTUAL 1
#define LX_ITIMER_PROF 2

struct lx_itimerspec {
	struct lx_timespec interval;
	struct lx_timespec value;
};

struct lx_itimerval {
	struct lx_timeval interval;
	struct lx_timeval value;
};

struct lx_timezone {
	int32_t minutes_west;
	int32_t daylight_saving;
};
