/* What the caller's own cgroup allows, as in a container. */
#pragma once

#include <stdint.h>

/*
 * The lowest memory limit of this process's cgroup and those above it, v1 or v2; UINT64_MAX if none is seen.
 */
uint64_t host_cgroup_memory_limit_bytes(void);
