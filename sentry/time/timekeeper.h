/*
 * Keeps the vDSO's page, from which the Sentry reads the clocks too, so that the two never disagree.
 *
 * The page holds a line that stays a few microseconds above the host's CLOCK_MONOTONIC, and ends within a
 * tenth of a second. Whoever reads a clock past its end gets a new one drawn, so nothing wakes while idle.
 * Timers run on the host's clock: when one fires, the workload's has reached the deadline as well.
 */
#pragma once

#include "base/error.h"
#include "sentry/time/page.h"

/* The counter, and what the host's monotonic clock read just after it. */
struct clock_sample {
	uint64_t ticks;
	int64_t ns;
};

struct timekeeper {
	int vdso_fd;
	struct time_page *page; /* written, never read */
	uint32_t sequence;
	bool uses_counter;
	struct clock_line line;
	struct clock_offsets offsets;
	int64_t offsets_expiry_ns;
	int64_t latest_ns; /* that anyone may have read, but on the present line */
	/* The counter's rate is measured from the older, which the newer replaces now and then. */
	struct clock_sample older;
	struct clock_sample newer;
};

/* False if `id` is no system-wide clock. */
bool system_clock_read(int32_t id, int64_t *ns);
/* The workload's CLOCK_MONOTONIC. */
int64_t workload_now_ns(void);

/* From now on the vDSO leaves getcpu to the kernel, which knows each task's affinity. */
void vdso_stop_answering_getcpu(void);

/* Makes the vDSO's memfd, and maps its page. */
MUST_CHECK int vdso_create(struct timekeeper *keeper);

/*
 * The line that starts at `now`, given an earlier sample and a time that it must not start below. It has no
 * length if the samples give no rate.
 */
struct clock_line clock_line_draw(struct clock_sample earlier, struct clock_sample now, int64_t floor_ns);
