/* Starting the programs that lie beside the launcher's own. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

/* Where the program of that name lies. Explains a failure on stderr. */
MUST_CHECK int helper_path(const char *name, char path[PATH_MAX]);

/*
 * Executes the program named by `arguments[0]` in a new session, in "/", with an empty environment and
 * default signals. Its descriptor N is `descriptors[N]`, unless that is negative, and it has no others.
 * Explains a failure on stderr.
 */
MUST_CHECK int helper_spawn(const char *const *arguments, const int *descriptors, int descriptor_count,
                            pid_t *out);
