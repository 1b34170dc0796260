/* Bytes that wait between two stages of a connection. An empty queue holds no memory. */
#pragma once

#include "base/text.h"

/* Append to `text`, and release with text_cleanup. */
struct queue {
	struct text text;
	size_t taken_bytes;
};

/* Valid until the queue changes. */
struct bytes queue_bytes(const struct queue *queue);
size_t queue_length(const struct queue *queue);
void queue_take(struct queue *queue, size_t length);
