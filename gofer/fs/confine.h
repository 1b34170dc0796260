/*
 * The Gofer's own confinement, in the order in which it is applied. Each function ends the process, saying
 * why, if it cannot do what the host ought to allow.
 */
#pragma once

#include "gofer/fs/server.h"

/* Gains the right to make mounts, by a user namespace unless it has it. False if the host refuses. */
bool confine_enter_namespaces(struct server *server);

/*
 * Swaps each root for a detached mount of it that allows no devices, set-id or followed symlinks, and no
 * writes unless the root is writable. Then makes the working folder, the Gofer's /proc/self/fd, the root
 * folder, so that no path leads anywhere else. False, with nothing changed, if the host refuses.
 */
bool confine_detach_roots(struct server *server);

/* Landlock on the roots, no spare capability, and the filter. `listener` stays negative if there is none. */
void confine_finish(const struct server *server, bool wants_listener, struct host_fd *listener);
