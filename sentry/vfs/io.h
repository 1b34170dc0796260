/*
 * A cursor over the bytes of one transfer: the workload's buffers, or one of the kernel's. Addresses and
 * lengths are distrusted. Nothing here blocks by itself. A cursor is plain data: a copy of it remembers a
 * position.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/types.h"
#include "base/error.h"

struct task;

#define IO_INLINE_VECTORS 8

enum io_flag {
	IO_NONBLOCK = 1 << 0,   /* this transfer never waits; the VFS also sets it for O_NONBLOCK */
	IO_POSITIONAL = 1 << 1, /* the caller named the offset, as pread does */
	IO_APPEND = 1 << 2,     /* the offset is the last known size; append atomically if that can be done */
	IO_NO_APPEND = 1 << 3,  /* overrides O_APPEND */
	IO_SYNC = 1 << 4,       /* the VFS syncs after the write */
};

struct io {
	struct task *task; /* who transfers; its memory holds the buffers unless `kernel_buffer` is set */
	size_t remaining;  /* may be lowered, to shorten the transfer */
	size_t done;
	uint32_t flags;
	uint8_t *kernel_buffer;
	struct lx_iovec current; /* what is left of the workload's buffer under the cursor */
	const struct lx_iovec *next;
};

/* Storage for a vectored cursor. `OWNED(io_vectors) vectors = {0};` */
struct io_vectors {
	struct lx_iovec *allocated;
	struct lx_iovec embedded[IO_INLINE_VECTORS];
};

void io_vectors_cleanup(struct io_vectors *vectors);

struct io io_over_kernel(struct task *task, void *buffer, size_t length);
/* Both cap the total at LX_MAX_RW_COUNT, and fail with -EFAULT for a range outside user addresses. */
MUST_CHECK int io_over_guest(struct task *task, guest_addr buffer, uint64_t length, struct io *out);
/* Copies in an array of iovecs. Fails with -EINVAL past LX_IOV_MAX or for a negative length. */
MUST_CHECK int io_over_vectors(struct task *task, guest_addr vectors_addr, uint64_t count,
                               struct io_vectors *storage, struct io *out);

/*
 * Each moves up to `length` bytes, as many as remain, and advances. Returns how many: fewer if a fault
 * followed them, and -EFAULT if it came first. A read puts, a write gets.
 */
MUST_CHECK long io_put(struct io *io, const void *from, size_t length);
MUST_CHECK long io_put_zeros(struct io *io, size_t length);
MUST_CHECK long io_get(struct io *io, void *to, size_t length);

/* All of `length`, or -EFAULT with the cursor where it was. */
MUST_CHECK int io_put_all(struct io *io, const void *from, size_t length);
MUST_CHECK int io_get_all(struct io *io, void *to, size_t length);

/* Advances without touching the bytes. Returns by how many. */
size_t io_skip(struct io *io, size_t length);

/*
 * Moves all that remains from `offset` on, at most `piece_bytes` with each call of `move`, which advances the
 * cursor and may block. Stops after a piece that falls short. Returns the count, or an error if nothing
 * moved.
 */
MUST_CHECK long io_in_pieces(struct io *io, int64_t offset, size_t piece_bytes,
                             long (*move)(void *context, struct io *io, int64_t offset, size_t length),
                             void *context);

/*
 * Moves all that remains from, or to, a regular host file at `offset`, and stops early at its end. Returns
 * the count, or an error if nothing moved. The write honours IO_APPEND only if `may_append`.
 */
MUST_CHECK long io_read_host(struct io *io, int host_fd, int64_t offset);
MUST_CHECK long io_write_host(struct io *io, int host_fd, int64_t offset, bool may_append);
