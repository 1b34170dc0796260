/* Where sentry keeps what outlasts a command: $XDG_STATE_HOME/sentry, or ~/.local/state/sentry. */
#pragma once

#include "base/error.h"
#include "launcher/string_pool.h"

/* The absolute path of the folder `kind` in there, which need not exist. Explains a failure on stderr. */
MUST_CHECK int state_folder_find(struct string_pool *pool, const char *kind, const char **out);

/* Makes it if it is missing, and checks that it is the caller's alone. Explains a failure on stderr. */
MUST_CHECK int state_folder_make(const char *path);
/* Only checks. Fails with -ENOENT, silently, if it is missing. */
MUST_CHECK int state_folder_check(const char *path);
