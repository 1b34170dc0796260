/* The tunables of pipes, as `kernel.pipes`. */
#pragma once

#include <stdint.h>

#define PIPE_DEFAULT_MAX_BYTES (1 << 20)

struct pipe_limits {
	int32_t max_bytes; /* fs.pipe-max-size: the most that a pipe holds without CAP_SYS_RESOURCE */
};
