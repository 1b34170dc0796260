/* Reading and writing the host's files. */
#pragma once

#include "base/text.h"

/* What a pipe holds, so one read empties it. */
#define PIPE_BYTES 65536

/* Each appends a regular file's bytes, up to `max_bytes` of them, to `contents`. Any other gives -EINVAL. */
MUST_CHECK int host_file_read(int fd, size_t max_bytes, struct text *contents);
MUST_CHECK int host_file_read_path(const char *path, size_t max_bytes, struct text *contents);
/* The same for an O_PATH descriptor. A device or a FIFO is never opened, since that alone can act on it. */
MUST_CHECK int host_file_read_held(int held, size_t max_bytes, struct text *contents);

/* Writes all of `bytes`, and waits for room even if the descriptor does not block. */
MUST_CHECK int host_file_write(int fd, struct bytes bytes);

struct fd_path {
	char text[sizeof "/proc/self/fd/2147483647"];
};

/* It leads to that very file, whatever has become of its name. */
struct fd_path host_file_path(int fd);
/* Opens the file anew, with an offset and flags of its own. */
MUST_CHECK int host_file_reopen(int fd, int flags);
