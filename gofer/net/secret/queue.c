#include "gofer/net/secret/queue.h"

#include <string.h>

struct bytes queue_bytes(const struct queue *queue)
{
	return (struct bytes){bytes_of_text(&queue->text).data + queue->taken_bytes, queue_length(queue)};
}

size_t queue_length(const struct queue *queue)
{
	return queue->text.length - queue->taken_bytes;
}

void queue_take(struct queue *queue, size_t length)
{
	CHECK(length <= queue_length(queue));
	queue->taken_bytes += length;
	const size_t left = queue_length(queue);
	if (left >= queue->taken_bytes)
		return;

	if (left) {
		memmove(queue->text.data, queue->text.data + queue->taken_bytes, left + 1);
		queue->text.length = left;
	} else {
		const bool failed = queue->text.failed;
		text_cleanup(&queue->text);
		queue->text.failed = failed;
	}
	queue->taken_bytes = 0;
}
