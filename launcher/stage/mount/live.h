/*
 * The files of a running sandbox, as its Sentry tells them. Every answer is distrusted. Paths are as in
 * launcher/stage/mount/view.h. Each fails with -ECONNREFUSED if the sandbox is not running.
 */
#pragma once

#include "launcher/stage/disk.h"

MUST_CHECK int live_examine(const char *socket_path, const char *path, struct stat *out);
MUST_CHECK int live_list(const char *socket_path, const char *path, struct disk_names *names);
MUST_CHECK int live_read_link(const char *socket_path, const char *path, char target[PATH_MAX]);
/* Returns how many bytes it has read: fewer only at the file's end. */
MUST_CHECK long live_read(const char *socket_path, const char *path, void *buffer, size_t length,
                          int64_t offset);
