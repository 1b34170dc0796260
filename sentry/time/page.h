/* The parameter page, which the Sentry writes and the vDSO reads, and the arithmetic that both do on it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/time.h"

#define SLOPE_FRACTION_BITS 32
#define COARSE_RESOLUTION_NS 4000000

/* CLOCK_MONOTONIC as a function of the counter, for a short while. */
struct clock_line {
	uint64_t start_ticks;
	uint64_t length_ticks; /* 0 if the counter is not to be used */
	int64_t start_ns;
	uint64_t slope; /* nanoseconds for each tick, in fixed point */
};

/* How far each of the other clocks is ahead of CLOCK_MONOTONIC. */
struct clock_offsets {
	int64_t realtime_ns;
	int64_t boottime_ns;
	int64_t tai_ns;
};

struct time_page {
	uint32_t sequence;  /* odd while the clocks' parameters change */
	uint32_t cpu_count; /* 0 once getcpu depends on who asks */
	struct clock_line line;
	struct clock_offsets offsets;
};

/* `ticks` counts from the line's start, and is at most its length. */
static inline int64_t clock_line_at(const struct clock_line *line, uint64_t ticks)
{
	return line->start_ns + (int64_t)((ticks * line->slope) >> SLOPE_FRACTION_BITS);
}

static inline bool clock_is_coarse(int32_t id)
{
	return id == LX_CLOCK_REALTIME_COARSE || id == LX_CLOCK_MONOTONIC_COARSE;
}

/* What clock `id` reads at that monotonic time. False if it is no system-wide clock. */
static inline bool clock_derive(const struct clock_offsets *offsets, int32_t id, int64_t monotonic_ns,
                                int64_t *out)
{
	if (clock_is_coarse(id))
		monotonic_ns -= monotonic_ns % COARSE_RESOLUTION_NS;

	switch (id) {
	case LX_CLOCK_MONOTONIC:
	case LX_CLOCK_MONOTONIC_RAW:
	case LX_CLOCK_MONOTONIC_COARSE:
		*out = monotonic_ns;
		return true;
	case LX_CLOCK_REALTIME:
	case LX_CLOCK_REALTIME_COARSE:
	case LX_CLOCK_REALTIME_ALARM:
		*out = monotonic_ns + offsets->realtime_ns;
		return true;
	case LX_CLOCK_BOOTTIME:
	case LX_CLOCK_BOOTTIME_ALARM:
		*out = monotonic_ns + offsets->boottime_ns;
		return true;
	case LX_CLOCK_TAI:
		*out = monotonic_ns + offsets->tai_ns;
		return true;
	default:
		return false;
	}
}
