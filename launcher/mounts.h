/* Questions about a container's mounts, each of which comes before those beneath it. Paths are normal. */
#pragma once

#include "sentry/boot/description.h"

/* Whether what the workload writes there goes to the host or to a stage. */
bool mount_takes_writes(const struct mount_description *mount);

/* The mount that a path of the sandbox lies in, or NULL. */
const struct mount_description *mount_nearest(const struct container_description *container,
                                              const char *path);

/*
 * Whether the mount shows a host path at its own place: the host's, or the one that it has in a writable
 * mount.
 */
bool mount_covers_own_place(const struct mount_description *mount, const struct mount_description *mounts,
                            uint32_t count);
