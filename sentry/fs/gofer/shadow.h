/*
 * Shared writable mappings under --disk. They need a descriptor that can write, and the Sentry has none of a
 * host file, so they map a copy in memory. While it is mapped the copy is the file, for reads too. Stores
 * reach the host on msync or fsync, and when the last mapping goes; all other changes are made to both at
 * once.
 */
#pragma once

#include "sentry/fs/gofer/inode.h"
#include "sentry/mm/memory_object.h"

struct shadow {
	struct memory_object object;
	struct gofer_inode *node; /* counted, and its writer held */
	int file_fd;
	uint64_t size_bytes; /* charged to the memory limit */
	LIST_ENTRY(shadow) link;
};

/* Gives the inode, which has a writer, its shadow. `out` is the only reference. */
MUST_CHECK int shadow_new(struct gofer_inode *node, struct memory_identity identity,
                          struct memory_object **out);

MUST_CHECK int shadow_write(struct shadow *shadow, struct bytes data, uint64_t offset);
MUST_CHECK int shadow_resize(struct shadow *shadow, uint64_t size_bytes);
MUST_CHECK int shadow_allocate(struct shadow *shadow, uint32_t mode, int64_t offset, int64_t length);

/* Sends the host what differs within the range. */
MUST_CHECK int shadow_write_back(struct shadow *shadow, uint64_t offset, uint64_t length);
