/*
 * The systemd driver: a container's cgroup is a transient scope. The calls are made by a program of their
 * own, which keeps libsystemd out of the runtime:
 *
 *     sentry-systemd system|user start UNIT PID SLICE PROPERTY=VALUE...
 *     sentry-systemd system|user set UNIT PROPERTY=VALUE...
 *     sentry-systemd system|user stop UNIT
 *
 * It exits with 0, or prints the cause on stdout. Each function explains a failure.
 */
#pragma once

#include "runsc-compat/cgroup/cgroup.h"

#define SYSTEMD_PROGRAM "sentry-systemd"

/* Sets the cgroup's unit from a path of the form SLICE:PREFIX:NAME, or from `id` if that is empty. */
MUST_CHECK int systemd_name(struct cgroup *cgroup, struct string_pool *pool, const char *path, const char *id,
                            const char **slice);

/* systemd is told the limits too, or it would put its own back whenever it reloads. */
MUST_CHECK int systemd_start(const struct cgroup *cgroup, const char *slice, pid_t first_member,
                             const struct resources *resources);
MUST_CHECK int systemd_update(const struct cgroup *cgroup, const struct resources *resources);
/* A unit that is gone already is no failure. */
MUST_CHECK int systemd_stop(const struct cgroup *cgroup);
