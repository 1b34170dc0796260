/* What a cgroup has counted, in the form of runc's `events`. */
#pragma once

#include "runsc-compat/cgroup/cgroup.h"

/* Adds "cpu", "memory" and "blkio" to an object. What the host does not count is left out. */
void cgroup_statistics(const struct cgroup *cgroup, json_object *data);

/* How many of its processes the host has killed for want of memory. */
uint64_t cgroup_oom_kills(const struct cgroup *cgroup);

struct oom_watch {
	int fd;
	short poll_events;
};

/* The descriptor is negative if the host cannot report. Once it polls ready, call oom_watch_clear. */
struct oom_watch oom_watch_open(const struct cgroup *cgroup);
void oom_watch_clear(const struct oom_watch *watch);
void oom_watch_cleanup(struct oom_watch *watch);
