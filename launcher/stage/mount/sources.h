/*
 * Where each path of a mount is answered: a staged folder by the stage, and anything else by the running
 * sandbox. Either may be missing. Paths are as in launcher/stage/mount/view.h.
 */
#pragma once

#include "launcher/stage/mount/view.h"
#include "launcher/string_pool.h"

struct sources {
	const char *mount_point;
	struct view *view;       /* or NULL */
	const char *socket_path; /* or NULL */
	struct string_pool pool;
};

/* `name` is a running sandbox's or a stage's. Explains a failure on stderr. */
MUST_CHECK int sources_init(struct sources *sources, const char *name, const char *mount_point);
/* Says on stderr where the staged folders are. */
void sources_announce(const struct sources *sources);

MUST_CHECK int sources_examine(struct sources *sources, const char *path, struct stat *out);
MUST_CHECK int sources_list(struct sources *sources, const char *path, struct disk_names *names);
/* The target stays within the mount. */
MUST_CHECK int sources_read_link(struct sources *sources, const char *path, char target[PATH_MAX]);
/* Leaves `out` alone for a file of the running sandbox, which sources_read reads. */
MUST_CHECK int sources_open(struct sources *sources, const char *path, struct host_fd *out);
MUST_CHECK long sources_read(struct sources *sources, const char *path, void *buffer, size_t length,
                             int64_t offset);
