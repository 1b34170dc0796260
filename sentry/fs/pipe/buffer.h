/*
 * What a pipe holds. Programs can tell how Linux counts a pipe's room: in pages, each of which is free again
 * only once it is read to its end. So the bytes lie in one queue, and a ring of records stands for the pages.
 */
#pragma once

#include "sentry/fs/pipe/byte_queue.h"

struct pipe_page {
	uint16_t unread;
	uint16_t written;
	bool is_packet; /* written with O_DIRECT: a read stops at its end, and discards the rest */
};

struct pipe_buffer {
	struct byte_queue queue;
	struct pipe_page *pages;
	uint32_t page_limit;
	uint32_t first_page;
	uint32_t page_count;
};

/* Also starts a zeroed buffer. Fails with -EBUSY if more pages are in use. */
MUST_CHECK int pipe_buffer_resize(struct pipe_buffer *buffer, uint32_t page_limit);
void pipe_buffer_free(struct pipe_buffer *buffer);

/* In pages that are wholly free. */
size_t pipe_buffer_room(const struct pipe_buffer *buffer);

/* Takes what fits of `io`, and -EAGAIN if nothing does. Up to a page goes in whole or not at all. */
MUST_CHECK long pipe_buffer_write(struct pipe_buffer *buffer, struct io *io, bool as_packets);
MUST_CHECK long pipe_buffer_read(struct pipe_buffer *buffer, struct io *io);
void pipe_buffer_drop(struct pipe_buffer *buffer, size_t length);
