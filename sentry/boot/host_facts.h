/* What the launcher finds out about the host for the Sentry, which cannot look for itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HOST_MAX_CPUS 1024
#define HOST_RESOURCE_LIMIT_COUNT 16

/* UINT64_MAX is no limit. */
struct host_resource_limit {
	uint64_t soft;
	uint64_t hard;
};

struct host_facts {
	uint32_t cpu_count; /* that the sandbox may run on, from 1 to HOST_MAX_CPUS; numbered from 0 inside */
	const char *cpuinfo;   /* the whole of /proc/cpuinfo, for those processors */
	uint64_t memory_bytes; /* the host's RAM */
	bool tsc_is_clock;     /* the host's own clocks run on the TSC */
	uint64_t hwcap;        /* of the auxiliary vector, as are the next two */
	uint64_t hwcap2;
	uint64_t min_signal_stack_bytes;
	uint32_t descriptor_limit; /* how many host descriptors the Sentry may hold */
	uint32_t user_id;          /* the caller's, on the host */
	uint32_t group_id;
	/* The caller's, which the first process inherits. */
	struct host_resource_limit resource_limits[HOST_RESOURCE_LIMIT_COUNT]; /* indexed by RLIMIT_* */
	uint32_t umask;
};
