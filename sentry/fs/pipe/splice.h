/*
 * Moving bytes between a pipe and another file or the workload's memory. They are copied, never shared. Each
 * function blocks unless `nonblocking`, until it can move some. Lengths and offsets are distrusted.
 */
#pragma once

#include "sentry/vfs/file.h"

/* `offset` is NULL for the file's own, and is advanced. */
struct splice_end {
	struct file *file;
	int64_t *offset;
};

MUST_CHECK long pipe_splice(struct task *task, struct splice_end from, struct splice_end to, size_t length,
                            bool nonblocking);
MUST_CHECK long pipe_tee(struct task *task, struct file *from, struct file *to, size_t length,
                         bool nonblocking);
/* Into the pipe if the file can be written, and otherwise out of it. */
MUST_CHECK long pipe_splice_memory(struct file *file, struct io *io, bool nonblocking);
