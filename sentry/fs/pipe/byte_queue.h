/* A queue of bytes in one circular buffer that grows, so that a transfer takes at most two copies. */
#pragma once

#include "sentry/vfs/io.h"

/* All zeros is empty. */
struct byte_queue {
	uint8_t *bytes;
	size_t capacity;
	size_t start;
	size_t length;
};

void byte_queue_free(struct byte_queue *queue);

/* Appends up to `length` bytes from the cursor. Returns how many, -EFAULT or -ENOMEM. */
MUST_CHECK long byte_queue_append(struct byte_queue *queue, struct io *io, size_t length);
/* Copies out up to `length` of the oldest bytes, and leaves them queued. Returns how many, or -EFAULT. */
MUST_CHECK long byte_queue_peek(const struct byte_queue *queue, struct io *io, size_t length);
void byte_queue_drop(struct byte_queue *queue, size_t length);
