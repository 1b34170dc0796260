#include "sentry/fs/gofer/counted.h"

#include "base/math.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/shadow.h"

long counted_write_piece(struct gofer_inode *node, struct bytes data, int64_t offset, bool appends)
{
	struct gofer_request request = {.kind = GOFER_WRITE,
	                                .flags = appends ? GOFER_WRITE_APPEND : 0,
	                                .offset = offset,
	                                .data = data};
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	uint32_t written;
	TRY(gofer_call_on(node, &request, &reply));
	TRY(reader_u32(&reply.reader, &written));
	return written <= data.length ? (long)written : -EIO;
}

static long piece_write(void *context, struct io *io, int64_t offset, size_t length)
{
	struct gofer_inode *node = context;
	static uint8_t piece[GOFER_MAX_WRITE_BYTES];
	struct io ahead = *io;
	const size_t fetched = TRY(io_get(&ahead, piece, length));
	/* A shadow must get the bytes at the same place, so there the last known size is the end. */
	const bool appends = io->flags & IO_APPEND && !node->shadow;
	const long written = TRY(counted_write_piece(node, (struct bytes){piece, fetched}, offset, appends));
	if (node->shadow)
		TRY(shadow_write(node->shadow, (struct bytes){piece, written}, offset));
	return io_skip(io, written);
}

long counted_write(struct gofer_inode *node, struct io *io, int64_t offset)
{
	return io_in_pieces(io, offset, GOFER_MAX_WRITE_BYTES, piece_write, node);
}

int counted_truncate(struct gofer_inode *node, int64_t size)
{
	struct gofer_request request = {.kind = GOFER_WRITE, .flags = GOFER_WRITE_TRUNCATE, .offset = size};
	TRY(gofer_call_on(node, &request, NULL));
	return node->shadow ? shadow_resize(node->shadow, size) : 0;
}

int counted_allocate(struct gofer_inode *node, uint32_t mode, int64_t offset, int64_t length)
{
	struct gofer_request request = {.kind = GOFER_WRITE,
	                                .flags = GOFER_WRITE_ALLOCATE,
	                                .mode = mode,
	                                .offset = offset,
	                                .length = length};
	TRY(gofer_call_on(node, &request, NULL));
	return node->shadow ? shadow_allocate(node->shadow, mode, offset, length) : 0;
}

void counted_close(struct gofer_inode *node)
{
	IGNORE(gofer_call_on(node, &(struct gofer_request){.kind = GOFER_WRITE, .flags = GOFER_WRITE_CLOSE},
	                     NULL));
}
