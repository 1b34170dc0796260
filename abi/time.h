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

#define LX_TFD_NONBLOCK 0x800U
#define LX_TFD_CLOEXEC 0x80000U
#define LX_TFD_TIMER_CANCEL_ON_SET 2U
#define LX_TFD_IOC_SET_TICKS 0x40085400U

#define LX_ADJ_OFFSET_READONLY 0x2000U
#define LX_ADJ_OFFSET_SINGLESHOT 0x0001U
#define LX_ADJ_ADJTIME 0x8000U
#define LX_STA_UNSYNC 0x0040
#define LX_TIME_ERROR 5

struct lx_timex {
	uint32_t modes;
	uint32_t padding0;
	int64_t offset;
	int64_t frequency;
	int64_t maximum_error_us;
	int64_t estimated_error_us;
	int32_t status;
	uint32_t padding1;
	int64_t constant;
	int64_t precision_us;
	int64_t tolerance;
	struct lx_timeval time;
	int64_t tick_us;
	int64_t pulse_statistics[8];
	int32_t tai_seconds;
	uint32_t padding2[11];
};
