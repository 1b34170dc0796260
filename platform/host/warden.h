/*
 * The warden: the Sentry's parent, and leader of the sandbox's session. It does for the Sentry what no filter
 * could confine to the sandbox, and only to the session's processes. It distrusts the Sentry.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A request is `u32 kind | i32 pid`. From within a PID namespace, a pidfd is attached instead of the pid. */
enum warden_request {
	WARDEN_INTERRUPT,    /* no reply */
	WARDEN_KILL,         /* no reply */
	WARDEN_KILL_GROUP,   /* no reply */
	WARDEN_CPU_CLOCKS,   /* u64 for each enum cpu_clock */
	WARDEN_MEMORY_USAGE, /* u64 for each member of struct memory_usage */
};

/* Every reply has this many u64, of which the first is 0 or an errno. */
#define WARDEN_REPLY_WORDS 6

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
