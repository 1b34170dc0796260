#include "sentry/vfs/io.h"

#include <string.h>
#include <sys/uio.h>

#include "abi/fs.h"
#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"

#define BOUNCE_BUFFER_BYTES (128 * KIB)

/* Never written. It is not const, so that it takes no room in the program and no memory. */
static uint8_t zeros[256 * KIB];

void io_vectors_cleanup(struct io_vectors *vectors)
{
	memory_free(vectors->allocated);
}

struct io io_over_kernel(struct task *task, void *buffer, size_t length)
{
	return (struct io){.task = task, .remaining = length, .kernel_buffer = buffer};
}

int io_over_guest(struct task *task, guest_addr buffer, uint64_t length, struct io *out)
{
	TRY(user_range_check(buffer, length));
	*out = (struct io){
	        .task = task, .remaining = MIN(length, LX_MAX_RW_COUNT), .current = {buffer, length}};
	return 0;
}

int io_over_vectors(struct task *task, guest_addr vectors_addr, uint64_t count, struct io_vectors *storage,
                    struct io *out)
{
	if (count > LX_IOV_MAX)
		return -EINVAL;
	struct lx_iovec *vectors = storage->embedded;
	if (count > IO_INLINE_VECTORS) {
		memory_free(storage->allocated);
		vectors = storage->allocated = memory_alloc_uninitialised(count * sizeof *vectors);
		if (!vectors)
			return -ENOMEM;
	}
	TRY(copy_in(task, vectors, vectors_addr, count * sizeof *vectors));

	for (size_t i = 0; i < count; i++) {
		if (vectors[i].length > INT64_MAX)
			return -EINVAL;
	}
	size_t total = 0;
	for (size_t i = 0; i < count; i++) {
		TRY(user_range_check(vectors[i].base, vectors[i].length));
		total = MIN(total + vectors[i].length, LX_MAX_RW_COUNT);
	}
	*out = (struct io){.task = task, .remaining = total, .next = vectors};
	return 0;
}

/* How much of `length` lies in one piece under the cursor. Something must remain. */
static size_t io_piece(struct io *io, size_t length)
{
	if (io->kernel_buffer)
		return length;
	while (io->current.length == 0)
		io->current = *io->next++;
	return MIN(length, io->current.length);
}

static void io_advance(struct io *io, size_t length)
{
	io->remaining -= length;
	io->done += length;
	if (io->kernel_buffer) {
		io->kernel_buffer += length;
	} else {
		io->current.base.value += length;
		io->current.length -= length;
	}
}

size_t io_skip(struct io *io, size_t length)
{
	length = MIN(length, io->remaining);
	for (size_t left = length; left;) {
		const size_t piece = io_piece(io, left);
		io_advance(io, piece);
		left -= piece;
	}
	return length;
}

long io_put(struct io *io, const void *from, size_t length)
{
	length = MIN(length, io->remaining);
	size_t total = 0;
	while (total < length) {
		const size_t piece = io_piece(io, length - total);
		const uint8_t *source = (const uint8_t *)from + total;
		long copied = piece;
		if (io->kernel_buffer)
			memcpy(io->kernel_buffer, source, piece);
		else
			copied = mm_copy_out(io->task->mm, io->current.base, source, piece);
		if (copied < 0)
			return total ? (long)total : copied;
		io_advance(io, copied);
		total += copied;
	}
	return total;
}

long io_get(struct io *io, void *to, size_t length)
{
	length = MIN(length, io->remaining);
	size_t total = 0;
	while (total < length) {
		const size_t piece = io_piece(io, length - total);
		uint8_t *destination = (uint8_t *)to + total;
		long copied = piece;
		if (io->kernel_buffer)
			memcpy(destination, io->kernel_buffer, piece);
		else
			copied = mm_copy_in(io->task->mm, destination, io->current.base, piece);
		if (copied < 0)
			return total ? (long)total : copied;
		io_advance(io, copied);
		total += copied;
	}
	return total;
}

long io_put_zeros(struct io *io, size_t length)
{
	length = MIN(length, io->remaining);
	size_t total = 0;
	while (total < length) {
		const long copied = io_put(io, zeros, MIN(length - total, sizeof zeros));
		if (copied < 0)
			return total ? (long)total : copied;
		total += copied;
	}
	return total;
}

int io_put_all(struct io *io, const void *from, size_t length)
{
	struct io cursor = *io;
	if (io_put(&cursor, from, length) != (long)length)
		return -EFAULT;
	*io = cursor;
	return 0;
}

int io_get_all(struct io *io, void *to, size_t length)
{
	struct io cursor = *io;
	if (io_get(&cursor, to, length) != (long)length)
		return -EFAULT;
	*io = cursor;
	return 0;
}

long io_in_pieces(struct io *io, int64_t offset, size_t piece_bytes,
                  long (*move)(void *context, struct io *io, int64_t offset, size_t length), void *context)
{
	long total = 0;
	while (io->remaining) {
		const size_t length = MIN(io->remaining, piece_bytes);
		const long count = move(context, io, offset + total, length);
		if (count < 0)
			return total ? total : count;
		total += count;
		if ((size_t)count < length)
			break;
	}
	return total;
}

struct host_end {
	int fd;
	bool appends;
};

static uint8_t *bounce_buffer(void)
{
	if (!kernel.vfs.bounce_buffer)
		kernel.vfs.bounce_buffer = memory_alloc_uninitialised(BOUNCE_BUFFER_BYTES);
	return kernel.vfs.bounce_buffer;
}

static long piece_read_host(void *context, struct io *io, int64_t offset, size_t length)
{
	const struct host_end *end = context;
	uint8_t *buffer = io->kernel_buffer ? io->kernel_buffer : bounce_buffer();
	if (!buffer)
		return -ENOMEM;
	const long count = TRY(host_call(SYS_pread64, end->fd, buffer, length, offset));
	return io->kernel_buffer ? (long)io_skip(io, count) : io_put(io, buffer, count);
}

static long piece_write_host(void *context, struct io *io, int64_t offset, size_t length)
{
	const struct host_end *end = context;
	uint8_t *buffer = io->kernel_buffer ? io->kernel_buffer : bounce_buffer();
	if (!buffer)
		return -ENOMEM;
	if (!io->kernel_buffer) {
		struct io ahead = *io;
		length = TRY(io_get(&ahead, buffer, length));
	}
	const struct iovec vector = {buffer, length};
	const long count =
	        TRY(end->appends ? host_call(SYS_pwritev2, end->fd, &vector, 1, offset, 0, LX_RWF_APPEND)
	                         : host_call(SYS_pwrite64, end->fd, buffer, length, offset));
	return io_skip(io, count);
}

long io_read_host(struct io *io, int host_fd, int64_t offset)
{
	return io_in_pieces(io, offset, BOUNCE_BUFFER_BYTES, piece_read_host,
	                    &(struct host_end){.fd = host_fd});
}

long io_write_host(struct io *io, int host_fd, int64_t offset, bool may_append)
{
	struct host_end end = {.fd = host_fd, .appends = may_append && (io->flags & IO_APPEND)};
	return io_in_pieces(io, offset, BOUNCE_BUFFER_BYTES, piece_write_host, &end);
}
