/* What a sandbox, or one container in it, may use. The decoder distrusts its input. */
#pragma once

#include "base/bytes.h"

#define LIMITS_DEFAULT_PIDS 4096
#define LIMITS_MAX_PIDS 4194304
#define MILLI_CPUS_PER_CPU 1000

/* Zero stands for no limit of its own. limits_complete gives a sandbox its defaults. */
struct limits {
	uint64_t memory_bytes;
	uint32_t pids; /* threads and zombies count too */
	/* The Sentry only shows this one. The launcher's affinity, or a host cgroup, enforces it. */
	uint32_t milli_cpus;
	uint64_t timeout_ns; /* stays in the launcher: it is not in the wire form */
};

void limits_encode(const struct limits *limits, struct writer *writer);
MUST_CHECK int limits_decode(struct reader *reader, struct limits *out);
