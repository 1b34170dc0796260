/*
 * Pipes and FIFOs: a queue of bytes, whose room is counted in pages as on Linux. Sizes, flags and the
 * workload's buffers are distrusted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"

struct file;
struct pipe;
struct task;

/* `flags` may have LX_O_NONBLOCK and LX_O_DIRECT. */
MUST_CHECK int pipe_new(struct task *task, uint32_t flags, struct file **read_end, struct file **write_end);

/* The pipe that a file is an end of, or NULL. */
struct pipe *pipe_of_file(const struct file *file);

/*
 * For splice, tee and vmsplice. None of these waits for data or room: each returns -EAGAIN, and the file's
 * wait queue is woken with LX_POLLIN or LX_POLLOUT. A pipe with no writer left gives 0; one with no reader
 * gives -EPIPE, after sending SIGPIPE.
 */

/*
 * Offers up to `limit` bytes to `consume`, and removes what it takes. `consume` returns
 * how much it took, or an error, and may block: other readers wait meanwhile. Returns the bytes taken.
 */
long pipe_drain(struct pipe *pipe, size_t limit, long (*consume)(void *context, struct bytes piece),
                void *context);

/* Adds up to `limit` bytes that `produce` writes. It may block. */
long pipe_fill(struct task *task, struct pipe *pipe, size_t limit,
               long (*produce)(void *context, void *buffer, size_t capacity), void *context);

/* Moves (splice) or with `keep` copies (tee) up to `limit` bytes between two different pipes. */
long pipe_transfer(struct task *task, struct pipe *from, struct pipe *to, size_t limit, bool keep);
