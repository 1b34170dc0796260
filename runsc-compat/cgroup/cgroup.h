/*
 * A container's cgroup on the host, on v1 or v2. It holds the stand-in, the Gofers and the workload, and the
 * Sentry if the container is its sandbox's first. Paths come from a spec, and are distrusted.
 */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "runsc-compat/spec/resources.h"

#define CGROUP_TOP "/sys/fs/cgroup"
/* The one key on cgroup v2. */
#define CGROUP_UNIFIED "unified"
#define CGROUP_MAX_FOLDERS 16

/* All zeros is no cgroup, with which every function does nothing. */
struct cgroup {
	struct pair folders[CGROUP_MAX_FOLDERS]; /* by controller */
	uint32_t folder_count;
	const char *unit; /* systemd's scope, or NULL */
	bool unit_is_users;
};

bool cgroup_host_is_unified(void);

/* Finds the folders for a path, which may be relative to the caller's own cgroup. Makes nothing. */
MUST_CHECK int cgroup_locate(struct cgroup *cgroup, struct string_pool *pool, const char *path);
/* The same for the cgroup in which systemd has put a process. */
MUST_CHECK int cgroup_locate_unit(struct cgroup *cgroup, struct string_pool *pool, pid_t member);

/* NULL if the host lacks the controller. */
const char *cgroup_folder(const struct cgroup *cgroup, const char *controller);
/* These two explain nothing, and fail with -ENOENT if the host lacks the controller or the file. */
MUST_CHECK int cgroup_open(const struct cgroup *cgroup, const char *controller, const char *file);
MUST_CHECK int cgroup_read(const struct cgroup *cgroup, const char *controller, const char *file,
                           struct text *contents);

/* Whether the caller may make it. */
bool cgroup_is_permitted(const struct cgroup *cgroup);
MUST_CHECK int cgroup_make(const struct cgroup *cgroup);
/* Moves a process into it. 0 is the caller, which must have one thread. */
MUST_CHECK int cgroup_join(const struct cgroup *cgroup, pid_t pid);

struct pid_list {
	pid_t *items;
	size_t count;
};

void pid_list_cleanup(struct pid_list *list);
/* Explains nothing. A cgroup that does not exist is empty. */
MUST_CHECK int cgroup_processes(const struct cgroup *cgroup, struct pid_list *out);

/* Kills whatever is in it, and removes it. Any part of that may have been done before. */
MUST_CHECK int cgroup_destroy(const struct cgroup *cgroup);
