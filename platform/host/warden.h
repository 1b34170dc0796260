/*
 * The warden: the Sentry's parent, and leader of the sandbox's session. It does for the Sentry what no filter
 * could confine to the sandbox, and only to the session's processes. It distrusts the Sentry.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "platform/platform.h"

/* A reply is `i32 zero or negative errno | on success, what follows the arrow`. */
enum warden_kind {
	WARDEN_INTERRUPT,              /* no reply */
	WARDEN_KILL,                   /* no reply */
	WARDEN_KILL_GROUP,             /* no reply */
	WARDEN_CPU_CLOCKS,             /* -> u64 for each enum cpu_clock */
	WARDEN_MEMORY_USAGE,           /* -> u64 for each member of struct memory_usage */
	WARDEN_PAGE_STATES,            /* -> u8 for each page */
	WARDEN_FOOTPRINT,              /* -> u64 */
	WARDEN_PROPORTIONAL_FOOTPRINT, /* -> u64 */
};

#define WARDEN_MAX_REPLY_BYTES (sizeof(int32_t) + PLATFORM_PAGE_STATES_MAX)

/* From within a PID namespace, a pidfd is attached instead of the pid. */
struct warden_request {
	uint32_t kind;
	int32_t pid;
	uint64_t first_page;
	uint64_t page_count;
};

/* Linux's numbering of a process's clocks. The first two are sampled. */
enum cpu_clock {
	CPU_CLOCK_TOTAL,
	CPU_CLOCK_USER,
	CPU_CLOCK_EXACT,
	CPU_CLOCK_COUNT
};

int cpu_clocks_read(pid_t pid, uint64_t clocks_ns[CPU_CLOCK_COUNT]);

/* Serves `socket` until the Sentry or the peer of `lifeline` has gone, then ends the sandbox and exits. */
_Noreturn void warden_run(pid_t sentry, int socket, int lifeline);
