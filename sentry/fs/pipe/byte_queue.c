#include "sentry/fs/pipe/byte_queue.h"

#include "base/math.h"
#include "base/memory.h"

#define BYTE_QUEUE_MIN_BYTES 256

void byte_queue_free(struct byte_queue *queue)
{
	memory_free(queue->bytes);
	*queue = (struct byte_queue){0};
}

static int byte_queue_reserve(struct byte_queue *queue, size_t length)
{
	if (length <= queue->capacity)
		return 0;
	size_t capacity = MAX(queue->capacity, BYTE_QUEUE_MIN_BYTES);
	while (capacity < length)
		capacity *= 2;
	uint8_t *bytes = memory_alloc_uninitialised(capacity);
	if (!bytes)
		return -ENOMEM;

	struct io moved = io_over_kernel(NULL, bytes, capacity);
	IGNORE(byte_queue_peek(queue, &moved, queue->length));
	memory_free(queue->bytes);
	*queue = (struct byte_queue){.bytes = bytes, .capacity = capacity, .length = queue->length};
	return 0;
}

long byte_queue_append(struct byte_queue *queue, struct io *io, size_t length)
{
	if (length == 0)
		return 0;
	TRY(byte_queue_reserve(queue, queue->length + length));
	const size_t end = (queue->start + queue->length) % queue->capacity;
	const size_t before_wrap = MIN(length, queue->capacity - end);
	size_t copied = TRY(io_get(io, queue->bytes + end, before_wrap));
	if (copied == before_wrap && copied < length) {
		const long after_wrap = io_get(io, queue->bytes, length - copied);
		copied += MAX(after_wrap, 0);
	}
	queue->length += copied;
	return copied;
}

long byte_queue_peek(const struct byte_queue *queue, struct io *io, size_t length)
{
	length = MIN(length, queue->length);
	if (length == 0)
		return 0;
	const size_t before_wrap = MIN(length, queue->capacity - queue->start);
	size_t copied = TRY(io_put(io, queue->bytes + queue->start, before_wrap));
	if (copied == before_wrap && copied < length) {
		const long after_wrap = io_put(io, queue->bytes, length - copied);
		copied += MAX(after_wrap, 0);
	}
	return copied;
}

void byte_queue_drop(struct byte_queue *queue, size_t length)
{
	queue->length -= length;
	queue->start = queue->length ? (queue->start + length) % queue->capacity : 0;
}
