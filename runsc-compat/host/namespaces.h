/*
 * The host namespaces that a container really has. Its Gofers work in its network and user namespaces; every
 * other kind exists only inside the Sentry. Paths come from a spec. Each function explains a failure.
 */
#pragma once

#include "runsc-compat/spec/spec.h"

/* Does nothing if the caller is in it already. `type` is CLONE_NEWNET or CLONE_NEWUSER. */
MUST_CHECK int namespace_join(const char *path, int type);
/* Joins those of a process. */
MUST_CHECK int namespaces_join_process(pid_t pid);

/* A new network namespace has its loopback up. A new user namespace awaits namespace_map_ids. */
MUST_CHECK int namespace_enter_new(int type);
/* From outside, for the user namespace of process `pid`. */
MUST_CHECK int namespace_map_ids(pid_t pid, const struct id_map *users, const struct id_map *groups);
/* Takes the ids of the user namespace's root. */
MUST_CHECK int namespace_become_root(void);

/* Whether two paths name the same namespace. */
bool namespaces_are_same(const char *one, const char *other);

/* Writes those sysctls that belong to a network namespace, in that of process `pid`. */
MUST_CHECK int namespace_set_sysctls(pid_t pid, const struct pair_list *sysctls);
