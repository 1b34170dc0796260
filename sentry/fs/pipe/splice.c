#include "sentry/fs/pipe/splice.h"

#include "sentry/fs/pipe/pipe.h"
#include "sentry/kernel/wait.h"

/* The end of a splice that is no pipe. */
struct other_end {
	struct task *task;
	struct splice_end end;
	bool was_reached; /* so a failure is its own, and not the pipe's */
};

static int wait_for_pipe(struct task *task, struct file *file, uint32_t events, bool nonblocking)
{
	return nonblocking
	               ? -EAGAIN
	               : wait_on(task, file->wait_queue, events | LX_POLLHUP | LX_POLLERR, DEADLINE_NEVER);
}

static bool is_nonblocking(const struct file *file)
{
	return (file->flags & LX_O_NONBLOCK) != 0;
}

static long between_pipes(struct task *task, struct file *from, struct file *to, size_t length, bool keep,
                          bool nonblocking)
{
	if (pipe_of_file(from) == pipe_of_file(to))
		return -EINVAL;
	for (;;) {
		const long result = pipe_transfer(task, pipe_of_file(from), pipe_of_file(to), length, keep);
		if (result != -EAGAIN || nonblocking || is_nonblocking(from) || is_nonblocking(to))
			return result;
		OWNED(waiter) reader = {.events = WAIT_ANY_EVENT, .task = task};
		OWNED(waiter) writer = {.events = WAIT_ANY_EVENT, .task = task};
		wait_queue_add(from->wait_queue, &reader);
		wait_queue_add(to->wait_queue, &writer);
		TRY(task_block(task, DEADLINE_NEVER));
	}
}

static long write_piece(void *context, struct bytes piece)
{
	struct other_end *other = context;
	other->was_reached = true;
	struct io io = io_over_kernel(other->task, (void *)piece.data, piece.length);
	return file_write(other->end.file, &io, other->end.offset);
}

static long read_piece(void *context, void *buffer, size_t capacity)
{
	struct other_end *other = context;
	other->was_reached = true;
	struct io io = io_over_kernel(other->task, buffer, capacity);
	return file_read(other->end.file, &io, other->end.offset);
}

/* Files of records, such as an eventfd, do not splice. */
static int check_other_end(struct splice_end end, bool has_operation)
{
	const uint32_t mode = end.file->inode->attributes.mode;
	if (!has_operation || !(S_ISREG(mode) || S_ISSOCK(mode) || S_ISCHR(mode)))
		return -EINVAL;
	return end.offset && !file_takes_offsets(end.file) ? -EINVAL : 0;
}

static long out_of_pipe(struct task *task, struct file *from, struct splice_end to, size_t length,
                        bool nonblocking)
{
	TRY(check_other_end(to, to.file->operations->write && !(to.file->flags & LX_O_APPEND)));
	struct other_end other = {.task = task, .end = to};
	for (;;) {
		const long result = pipe_drain(pipe_of_file(from), length, write_piece, &other);
		if (result != -EAGAIN || other.was_reached)
			return result;
		TRY(wait_for_pipe(task, from, LX_POLL_READABLE, nonblocking || is_nonblocking(from)));
	}
}

static long into_pipe(struct task *task, struct splice_end from, struct file *to, size_t length,
                      bool nonblocking)
{
	TRY(check_other_end(from, from.file->operations->read));
	struct other_end other = {.task = task, .end = from};
	for (;;) {
		const long result = pipe_fill(task, pipe_of_file(to), length, read_piece, &other);
		if (result != -EAGAIN || other.was_reached)
			return result;
		TRY(wait_for_pipe(task, to, LX_POLL_WRITABLE, nonblocking || is_nonblocking(to)));
	}
}

long pipe_splice(struct task *task, struct splice_end from, struct splice_end to, size_t length,
                 bool nonblocking)
{
	if (!from.file->readable || !to.file->writable)
		return -EBADF;
	if (pipe_of_file(from.file) && pipe_of_file(to.file))
		return between_pipes(task, from.file, to.file, length, false, nonblocking);
	if (pipe_of_file(from.file))
		return out_of_pipe(task, from.file, to, length, nonblocking);
	return pipe_of_file(to.file) ? into_pipe(task, from, to.file, length, nonblocking) : -EINVAL;
}

long pipe_tee(struct task *task, struct file *from, struct file *to, size_t length, bool nonblocking)
{
	if (!from->readable || !to->writable)
		return -EBADF;
	return pipe_of_file(from) && pipe_of_file(to)
	               ? between_pipes(task, from, to, length, true, nonblocking)
	               : -EINVAL;
}

long pipe_splice_memory(struct file *file, struct io *io, bool nonblocking)
{
	if (io->remaining == 0)
		return 0;
	if (!pipe_of_file(file))
		return -EBADF;
	/* Unlike write, it returns as soon as any bytes fit. */
	io->flags |= IO_NONBLOCK;
	for (;;) {
		const long result = file->writable ? file_write(file, io, NULL) : file_read(file, io, NULL);
		if (result != -EAGAIN)
			return result;
		TRY(wait_for_pipe(io->task, file, file->writable ? LX_POLL_WRITABLE : LX_POLL_READABLE,
		                  nonblocking));
	}
}
