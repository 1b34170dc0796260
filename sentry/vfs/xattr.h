/* Extended attributes, with the rights that each namespace of names asks for. Names are distrusted. */
#pragma once

#include "sentry/vfs/path.h"

MUST_CHECK int path_get_xattr(struct task *task, const struct path *path, const char *name,
                              struct text *value);
/* Removes if `value` is NULL. */
MUST_CHECK int path_set_xattr(struct task *task, const struct path *path, const char *name,
                              const struct bytes *value, uint32_t flags);
/* Appends the names that the task may see, each with its NUL. */
MUST_CHECK int path_list_xattrs(struct task *task, const struct path *path, struct text *names);
