/*
 * The host folders whose contents are the untrusted party's. A stranger's commit or an earlier run may have
 * planted a symbolic link in one, so that a path given by the caller leads somewhere that the caller did not
 * mean.
 */
#pragma once

#include "launcher/options/option.h"

#define WORKSPACE_MAX_FOLDERS 256

struct workspace {
	const char *folders[WORKSPACE_MAX_FOLDERS]; /* absolute and free of links; one may be a file */
	uint32_t count;
	uint32_t writable_count; /* the first ones; a current folder that a flag makes read-only follows */
};

/* Where a host path leads. */
struct path_route {
	const char *end;  /* absolute and free of links; it need not exist */
	const char *link; /* the first link on the way that lies in the workspace, or NULL */
};

MUST_CHECK int workspace_route(const struct workspace *workspace, struct string_pool *pool, const char *path,
                               struct path_route *out);
/* The folder that holds a path which is absolute and free of links, or NULL. */
const char *workspace_folder_holding(const struct workspace *workspace, const char *path);
/*
 * Refuses, on stderr, a path that a link in the workspace leads out of it. Done already if the option
 * `is_path`.
 */
MUST_CHECK int workspace_path_check(const struct workspace *workspace, const struct option_use *use,
                                    const char *path);
