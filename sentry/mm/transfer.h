/* Large reads and writes of host files, which the workload's own thread makes on order. That saves a copy. */
#pragma once

#include "platform/platform.h"
#include "sentry/vfs/io.h"

/*
 * Blocks. As io_read_host or io_write_host, for a large transfer by the calling task. The
 * caller keeps `host_fd` open meanwhile. -ENOTSUP, with nothing done, if the transfer is not of a kind that
 * gains.
 */
MUST_CHECK long mm_transfer(struct io *io, enum platform_direction direction, int host_fd, int64_t offset);
