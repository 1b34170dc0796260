/* Reading the start of a small host file. */
#pragma once

#include "base/text.h"

/* Each appends a regular file's bytes, up to `max_bytes` of them, to `contents`. */
MUST_CHECK int host_file_read(int fd, size_t max_bytes, struct text *contents);
MUST_CHECK int host_file_read_path(const char *path, size_t max_bytes, struct text *contents);
