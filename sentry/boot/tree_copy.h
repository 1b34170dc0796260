/* Filling a new tmpfs with what it covers. The tree that is copied is distrusted. */
#pragma once

#include "sentry/vfs/path.h"

/*
 * Blocks. Copies the folders, regular files and symbolic links beneath `from` into the empty folder `to`,
 * with their modes and owners. The task has every capability and no umask.
 */
MUST_CHECK int tree_copy(struct task *task, const struct path *from, const struct path *to);
