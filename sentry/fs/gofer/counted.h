/* Writing under --disk, where the Gofer counts each write and so makes it. The inode has a writer. */
#pragma once

#include "sentry/fs/gofer/inode.h"
#include "sentry/vfs/io.h"

static inline bool writes_are_counted(const struct gofer_inode *node)
{
	return gofer_has(gofer_client_of(node), GOFER_LIMITS_DISK);
}

/* At most GOFER_MAX_WRITE_BYTES, and not to the shadow. Returns how much was written. */
MUST_CHECK long counted_write_piece(struct gofer_inode *node, struct bytes data, int64_t offset,
                                    bool appends);

/* As io_write_host, ftruncate and fallocate. Each does the same to the inode's shadow, if it has one. */
MUST_CHECK long counted_write(struct gofer_inode *node, struct io *io, int64_t offset);
MUST_CHECK int counted_truncate(struct gofer_inode *node, int64_t size);
MUST_CHECK int counted_allocate(struct gofer_inode *node, uint32_t mode, int64_t offset, int64_t length);

/* Has the Gofer close its descriptor. */
void counted_close(struct gofer_inode *node);
