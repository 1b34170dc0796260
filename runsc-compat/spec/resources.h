/* The `linux.resources` of a config.json, or the file that `update` is given. It is distrusted. */
#pragma once

#include "runsc-compat/spec/field.h"

#define RESOURCE_UNLIMITED (-1)

enum throttle_kind {
	THROTTLE_READ_BYTES,
	THROTTLE_WRITE_BYTES,
	THROTTLE_READ_OPERATIONS,
	THROTTLE_WRITE_OPERATIONS,
	THROTTLE_KIND_COUNT,
};

/* A weight, or a rate a second. */
struct block_setting {
	uint32_t major;
	uint32_t minor;
	uint64_t value;
};

struct block_setting_list {
	struct block_setting *items;
	uint32_t count;
};

/* Zero, NULL or an empty list leaves a setting as it is, unless it says otherwise. */
struct resources {
	int64_t memory_bytes;
	int64_t memory_reservation_bytes;
	int64_t memory_and_swap_bytes;
	bool swappiness_is_given;
	uint64_t swappiness;
	bool disables_oom_killer;
	bool checks_usage; /* an update fails if more memory than the new limit is in use */

	uint64_t cpu_shares;
	int64_t cpu_quota_us;
	uint64_t cpu_period_us;
	uint64_t cpu_burst_us;
	int64_t realtime_runtime_us;
	uint64_t realtime_period_us;
	bool idle_is_given;
	int64_t idle;
	const char *cpus;
	const char *memory_nodes;

	int64_t task_limit;
	bool denies_fuse;

	uint32_t block_weight;
	struct block_setting_list block_weights;
	struct block_setting_list throttles[THROTTLE_KIND_COUNT];

	uint32_t network_class;
	struct pair_list network_priorities; /* by interface */

	struct pair_list unified; /* files of cgroup v2, and their contents */
};

MUST_CHECK int resources_read(const struct field *field, struct resources *out);
