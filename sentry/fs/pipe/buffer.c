#include "sentry/fs/pipe/buffer.h"

#include "base/math.h"
#include "base/memory.h"

static struct pipe_page *page_at(const struct pipe_buffer *buffer, uint32_t index)
{
	return &buffer->pages[(buffer->first_page + index) & (buffer->page_limit - 1)];
}

int pipe_buffer_resize(struct pipe_buffer *buffer, uint32_t page_limit)
{
	if (page_limit < buffer->page_count)
		return -EBUSY;
	struct pipe_page *pages = memory_array(page_limit, sizeof *pages);
	if (!pages)
		return -ENOMEM;
	for (uint32_t i = 0; i < buffer->page_count; i++)
		pages[i] = *page_at(buffer, i);
	memory_free(buffer->pages);
	buffer->pages = pages;
	buffer->page_limit = page_limit;
	buffer->first_page = 0;
	return 0;
}

void pipe_buffer_free(struct pipe_buffer *buffer)
{
	byte_queue_free(&buffer->queue);
	memory_free(buffer->pages);
}

size_t pipe_buffer_room(const struct pipe_buffer *buffer)
{
	return (buffer->page_limit - buffer->page_count) * LX_PAGE_SIZE;
}

/* Of a write, what is left over from whole pages joins the last page if it fits there. */
static size_t mergeable_bytes(const struct pipe_buffer *buffer, size_t length)
{
	if (buffer->page_count == 0)
		return 0;
	const struct pipe_page *last = page_at(buffer, buffer->page_count - 1);
	const size_t remainder = length % LX_PAGE_SIZE;
	return !last->is_packet && last->written + remainder <= LX_PAGE_SIZE ? remainder : 0;
}

long pipe_buffer_write(struct pipe_buffer *buffer, struct io *io, bool as_packets)
{
	const size_t mergeable = mergeable_bytes(buffer, io->remaining);
	const size_t length = MIN(io->remaining, mergeable + pipe_buffer_room(buffer));
	if (length == 0)
		return -EAGAIN;
	const size_t copied = TRY(byte_queue_append(&buffer->queue, io, length));

	const size_t merged = MIN(copied, mergeable);
	if (merged > 0) {
		page_at(buffer, buffer->page_count - 1)->unread += merged;
		page_at(buffer, buffer->page_count - 1)->written += merged;
	}
	for (size_t at = merged; at < copied; at += LX_PAGE_SIZE) {
		const uint16_t size = MIN(copied - at, LX_PAGE_SIZE);
		*page_at(buffer, buffer->page_count++) = (struct pipe_page){size, size, as_packets};
	}
	return copied;
}

void pipe_buffer_drop(struct pipe_buffer *buffer, size_t length)
{
	byte_queue_drop(&buffer->queue, length);
	while (length > 0) {
		struct pipe_page *page = page_at(buffer, 0);
		const size_t taken = MIN(length, page->unread);
		page->unread -= taken;
		length -= taken;
		if (page->unread == 0) {
			buffer->first_page++;
			buffer->page_count--;
		}
	}
}

long pipe_buffer_read(struct pipe_buffer *buffer, struct io *io)
{
	size_t span = 0;
	bool ends_in_packet = false;
	for (uint32_t i = 0; i < buffer->page_count && span < io->remaining && !ends_in_packet; i++) {
		span += page_at(buffer, i)->unread;
		ends_in_packet = page_at(buffer, i)->is_packet;
	}
	const size_t length = MIN(span, io->remaining);
	const size_t copied = TRY(byte_queue_peek(&buffer->queue, io, length));
	pipe_buffer_drop(buffer, ends_in_packet && copied == length ? span : copied);
	return copied;
}
