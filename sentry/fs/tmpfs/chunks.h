/*
 * A sparse array of bytes on the heap. It knows which pages are holes, and reads zeros from them. Offsets and
 * their sums with lengths are at most INT64_MAX.
 */
#pragma once

#include "base/containers.h"
#include "sentry/vfs/io.h"

/* All zeros is empty. */
struct chunks {
	RB_HEAD(chunk_tree, chunk) tree;
	uint64_t page_count; /* that are not holes */
};

void chunks_cleanup(struct chunks *chunks);

/* Transfer all that remains of the cursor. They return the count, or an error if nothing moved. */
MUST_CHECK long chunks_read(struct chunks *chunks, struct io *io, uint64_t offset);
/* Fills at most `spare_pages` holes; -ENOSPC past that. */
MUST_CHECK long chunks_write(struct chunks *chunks, struct io *io, uint64_t offset, uint64_t spare_pages);

/* How many of the pages that [start, end) touches are holes. */
uint64_t chunks_count_holes(struct chunks *chunks, uint64_t start, uint64_t end);
/* Fills them with zeros. */
MUST_CHECK int chunks_allocate(struct chunks *chunks, uint64_t start, uint64_t end);
/* Zeroes [start, end), and makes holes of the pages that lie wholly inside. */
void chunks_discard(struct chunks *chunks, uint64_t start, uint64_t end);

/* The first offset from `offset` on that is not in a hole, or UINT64_MAX; and the first that is. */
uint64_t chunks_next_data(struct chunks *chunks, uint64_t offset);
uint64_t chunks_next_hole(struct chunks *chunks, uint64_t offset);

/* Writes what lies below `size` to the same offsets of a memfd, and allocates the same pages above. */
MUST_CHECK int chunks_export(struct chunks *chunks, int host_fd, uint64_t size);
