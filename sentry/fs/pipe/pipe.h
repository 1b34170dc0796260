/* Pipes and FIFOs: a ring of shared pages. Sizes, flags and the workload's buffers are distrusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

#define PIPE_DEFAULT_MAX_BYTES (1U << 20)

struct file;
struct pipe;
struct task;

/* `flags` may have LX_O_NONBLOCK and LX_O_DIRECT. */
MUST_CHECK int pipe_new(struct task *task, uint32_t flags, struct file **read_end, struct file **write_end);

/*
 * Makes `file`, whose inode is a FIFO and whose flags are set, an end of the pipe in `*slot`, which lives in
 * that inode and is NULL while no one has it open. Blocks for the other end as open(2) does.
 */
MUST_CHECK int pipe_open_fifo(struct task *task, struct file *file, struct pipe **slot);

/* The pipe that a file is an end of, or NULL. */
struct pipe *pipe_of_file(const struct file *file);

/* F_GETPIPE_SZ and F_SETPIPE_SZ. Both return the size. */
long pipe_size_bytes(const struct pipe *pipe);
long pipe_resize(struct task *task, struct pipe *pipe, uint32_t size_bytes);

/*
 * For splice, tee and vmsplice. None of these waits for data or room: each returns -EAGAIN, and the file's
 * wait queue is woken with LX_POLLIN or LX_POLLOUT. A pipe with no writer left gives 0; one with no reader
 * gives -EPIPE, after sending SIGPIPE.
 */

/*
 * Offers up to `limit` bytes to `consume`, a piece at a time, and removes what it takes. `consume` returns
 * how much it took, or an error, and may block: other readers wait meanwhile. Returns the bytes taken.
 */
long pipe_drain(struct pipe *pipe, size_t limit, long (*consume)(void *context, struct bytes piece),
                void *context);

/* Adds up to `limit` bytes that `produce` writes, a page at a time, until it gives less. It may block. */
long pipe_fill(struct task *task, struct pipe *pipe, size_t limit,
               long (*produce)(void *context, void *buffer, size_t capacity), void *context);

/* Moves (splice) or with `keep` shares (tee) up to `limit` bytes between two different pipes. */
long pipe_transfer(struct task *task, struct pipe *from, struct pipe *to, size_t limit, bool keep);
