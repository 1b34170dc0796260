/* Whole small files and streams on the host. None of these explains its failure. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Each appends up to the end, and fails with -EFBIG past `max_bytes`. `folder` may be AT_FDCWD. */
MUST_CHECK int stream_read(int fd, size_t max_bytes, struct text *contents);
MUST_CHECK int file_read_whole(int folder, const char *path, size_t max_bytes, struct text *contents);

MUST_CHECK int stream_write(int fd, struct bytes bytes);
/* One write to a file that exists, as the kernel's control files want. */
MUST_CHECK int file_set(int folder, const char *path, const char *value);
/* A reader sees the old contents or the new, and never a part. Callers keep two of these from overlapping. */
MUST_CHECK int file_replace(int folder, const char *path, struct bytes contents, mode_t mode);

/* Makes the folder, and those that lead to it. */
MUST_CHECK int folders_make(const char *path, mode_t mode);
