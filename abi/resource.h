/* Resource limits and resource usage. */
#pragma once

#include "abi/types.h"

enum lx_resource {
	LX_RLIMIT_CPU,
	LX_RLIMIT_FSIZE,
	LX_RLIMIT_DATA,
	LX_RLIMIT_STACK,
	LX_RLIMIT_CORE,
	LX_RLIMIT_RSS,
	LX_RLIMIT_NPROC,
	LX_RLIMIT_NOFILE,
	LX_RLIMIT_MEMLOCK,
	LX_RLIMIT_AS,
	LX_RLIMIT_LOCKS,
	LX_RLIMIT_SIGPENDING,
	LX_RLIMIT_MSGQUEUE,
	LX_RLIMIT_NICE,
	LX_RLIMIT_RTPRIO,
	LX_RLIMIT_RTTIME,
	LX_RLIMIT_COUNT,
};

#define LX_RLIM_INFINITY UINT64_MAX
/* The highest RLIMIT_NOFILE: /proc/sys/fs/nr_open. */
#define LX_NR_OPEN 1048576U

struct lx_rlimit {
	uint64_t soft;
	uint64_t hard;
};

#define LX_RUSAGE_SELF 0
#define LX_RUSAGE_CHILDREN (-1)
#define LX_RUSAGE_THREAD 1

struct lx_rusage {
	struct lx_timeval user_time;
	struct lx_timeval system_time;
	int64_t peak_resident_kib;
	int64_t unused_sizes[3];
	int64_t minor_faults;
	int64_t major_faults;
	int64_t swaps;
	int64_t blocks_in;
	int64_t blocks_out;
	int64_t unused_counts[3];
	int64_t voluntary_switches;
	int64_t involuntary_switches;
};

/* In clock ticks. */
struct lx_tms {
	int64_t user;
	int64_t system;
	int64_t children_user;
	int64_t children_system;
};
