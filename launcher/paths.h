/* Paths as text, and the host's view of them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "launcher/string_pool.h"

/* How many symbolic links Linux follows in one path. */
#define PATH_MAX_LINKS 40

/* `path` made absolute from `base`, without empty, "." or ".." names. Looks at no file. */
const char *path_normalise(struct string_pool *pool, const char *base, const char *path);

/* Whether a normal path is `folder` or lies beneath it. */
bool path_is_within(const char *path, const char *folder);

/* The host's absolute name for `path`, free of symbolic links. */
MUST_CHECK int path_resolve_on_host(struct string_pool *pool, const char *path, const char **out);
