/* The sandbox as a whole, as sysinfo and /proc report it. Figures are worked out when someone asks. */
#pragma once

#include <stdint.h>

#include "platform/platform.h"

struct task;

#define LOAD_AVERAGE_COUNT 3
#define LOAD_FRACTION_BITS 16

/* `kernel.system`. All zeros is a valid start. */
struct system_state {
	struct cpu_time ended_threads;
	uint64_t loads[LOAD_AVERAGE_COUNT];
	int64_t loads_updated_ns;
	int64_t loads_busy_ns; /* the processor time used until then */
	uint32_t log_read_bytes;
	uint32_t log_cleared_bytes;
};

/* Of all tasks, live and gone. It never falls. */
struct cpu_time kernel_cpu_time(void);

/* How many processors the sandbox kept busy over 1, 5 and 15 minutes, in fixed point. */
void load_averages(uint64_t out[LOAD_AVERAGE_COUNT]);

struct memory_totals {
	uint64_t total_bytes; /* the viewer's limit, or the host's memory if that is less */
	uint64_t free_bytes;  /* what the viewer's group does not use of that */
};

struct memory_totals system_memory(const struct task *viewer);
