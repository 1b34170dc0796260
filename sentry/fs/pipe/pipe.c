#include "sentry/fs/pipe/pipe.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/pipe/buffer.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"
#include "sentry/vfs/special.h"

#define PIPE_HIGHEST_BYTES (2 * GIB)
/* The most that one call of pipe_drain, pipe_fill or pipe_transfer moves. */
#define PIPE_PIECE_MAX_BYTES MIB

struct pipe_side {
	uint32_t files;
	uint64_t opens; /* ever */
	bool is_busy;   /* pipe_drain or pipe_fill is blocked in its callback */
};

struct pipe {
	struct pipe_buffer buffer;
	struct pipe_quota quota;
	struct pipe_side readers;
	struct pipe_side writers;
	struct wait_queue waiters;
	struct wait_queue openers;
};

/* A file's `data`. */
struct pipe_end {
	struct pipe *pipe;
	/* A FIFO's reader sees no hang-up until a writer has come: `writers.opens` differs from this. */
	uint64_t writer_opens_before;
};

static const struct file_operations pipe_operations;

struct pipe *pipe_of_file(const struct file *file)
{
	return file->operations == &pipe_operations ? ((struct pipe_end *)file->data)->pipe : NULL;
}

/* 1 if there is something to read, 0 at the end of the stream, or -EAGAIN. */
static int pipe_check_readable(const struct pipe *pipe)
{
	if (pipe->buffer.page_count == 0 && pipe->writers.files == 0)
		return 0;
	return pipe->buffer.page_count == 0 || pipe->readers.is_busy ? -EAGAIN : 1;
}

static int pipe_check_writable(struct task *task, const struct pipe *pipe)
{
	if (pipe->readers.files == 0) {
		signal_self(task, LX_SIGPIPE);
		return -EPIPE;
	}
	return pipe->writers.is_busy ? -EAGAIN : 0;
}

static long pipe_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct pipe *pipe = pipe_of_file(file);
	if (io->remaining == 0 || TRY(pipe_check_readable(pipe)) == 0)
		return 0;
	const bool was_full = pipe_buffer_room(&pipe->buffer) == 0;
	const long count = TRY(pipe_buffer_read(&pipe->buffer, io));
	if (was_full && pipe_buffer_room(&pipe->buffer) > 0)
		wait_queue_wake(&pipe->waiters, LX_POLL_WRITABLE);
	return count;
}

static long pipe_append(struct pipe *pipe, struct io *io, bool as_packets)
{
	const long count = TRY(pipe_buffer_write(&pipe->buffer, io, as_packets));
	wait_queue_wake(&pipe->waiters, LX_POLL_READABLE);
	return count;
}

static long pipe_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct pipe *pipe = pipe_of_file(file);
	if (io->remaining == 0)
		return 0;
	TRY(pipe_check_writable(io->task, pipe));
	return pipe_append(pipe, io, file->flags & LX_O_DIRECT);
}

static uint32_t pipe_poll(struct file *file)
{
	const struct pipe_end *end = file->data;
	const struct pipe *pipe = end->pipe;
	uint32_t events = 0;
	if (file->readable && pipe_check_readable(pipe) > 0)
		events |= LX_POLL_READABLE;
	if (file->readable && pipe->writers.files == 0 && pipe->writers.opens != end->writer_opens_before)
		events |= LX_POLLHUP;
	if (file->writable && pipe_buffer_room(&pipe->buffer) > 0 && !pipe->writers.is_busy)
		events |= LX_POLL_WRITABLE;
	if (file->writable && pipe->readers.files == 0)
		events |= LX_POLLERR;
	return events;
}

static long pipe_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	if (command != LX_FIONREAD)
		return -ENOTTY;
	const int32_t count = MIN(pipe_of_file(file)->buffer.queue.length, INT32_MAX);
	return copy_out(task, argument, &count, sizeof count);
}

static int pipe_resize(struct task *task, struct pipe *pipe, uint32_t wanted_bytes)
{
	if (wanted_bytes > PIPE_HIGHEST_BYTES)
		return -EINVAL;
	uint32_t pages = 1;
	while (pages * LX_PAGE_SIZE < wanted_bytes)
		pages *= 2;
	TRY(pipe_quota_check(&pipe->quota, task->cred, pages));
	if (pages < pipe->buffer.page_limit && pipe->writers.is_busy)
		return -EBUSY;
	TRY(pipe_buffer_resize(&pipe->buffer, pages));
	pipe_quota_set(&pipe->quota, pages);
	wait_queue_wake(&pipe->waiters, LX_POLL_WRITABLE);
	return 0;
}

static long pipe_fcntl(struct task *task, struct file *file, uint32_t command, uint64_t argument)
{
	struct pipe *pipe = pipe_of_file(file);
	if (command == LX_F_SETPIPE_SZ)
		TRY(pipe_resize(task, pipe, argument));
	else if (command != LX_F_GETPIPE_SZ)
		return -ENOTTY;
	return pipe->buffer.page_limit * LX_PAGE_SIZE;
}

static void pipe_free(struct pipe *pipe)
{
	pipe_quota_end(&pipe->quota);
	pipe_buffer_free(&pipe->buffer);
	memory_free(pipe);
}

DEFINE_OWNED(pipe, pipe_free)

static void pipe_release(struct file *file)
{
	struct pipe *pipe = pipe_of_file(file);
	memory_free(file->data);
	pipe->readers.files -= file->readable;
	pipe->writers.files -= file->writable;
	if (pipe->readers.files == 0 && pipe->writers.files == 0) {
		file->inode->ties->pipe = NULL;
		pipe_free(pipe);
	} else if (pipe->writers.files == 0 && file->writable) {
		wait_queue_wake(&pipe->waiters, LX_POLL_READABLE | LX_POLLHUP);
	} else if (pipe->readers.files == 0 && file->readable) {
		wait_queue_wake(&pipe->waiters, LX_POLL_WRITABLE | LX_POLLERR);
	}
}

static const struct file_operations pipe_operations = {
        .traits = FILE_WRITES_ALL,
        .release = pipe_release,
        .read = pipe_read,
        .write = pipe_write,
        .poll = pipe_poll,
        .ioctl = pipe_ioctl,
        .fcntl = pipe_fcntl,
};

/* Makes the file an end of its inode's pipe, and that pipe if there is none. */
static int pipe_attach(struct task *task, struct file *file)
{
	SCOPED struct pipe_end *end = memory_new(struct pipe_end);
	if (!end)
		return -ENOMEM;
	if (!file->inode->ties->pipe) {
		OWNED(pipe) *fresh = memory_new(struct pipe);
		if (!fresh)
			return -ENOMEM;
		TRY(pipe_quota_start(&fresh->quota, task->cred));
		TRY(pipe_buffer_resize(&fresh->buffer, fresh->quota.pages));
		file->inode->ties->pipe = TAKE(fresh);
	}

	struct pipe *pipe = end->pipe = file->inode->ties->pipe;
	end->writer_opens_before = pipe->writers.files == 0 ? pipe->writers.opens : 0;
	pipe->readers.files += file->readable;
	pipe->readers.opens += file->readable;
	pipe->writers.files += file->writable;
	pipe->writers.opens += file->writable;
	file->operations = &pipe_operations;
	file->data = TAKE(end);
	file->wait_queue = &pipe->waiters;
	wait_queue_wake(&pipe->openers, WAIT_ANY_EVENT);
	return 0;
}

static int pipe_end_new(struct task *task, struct inode *inode, uint32_t flags, struct file **out)
{
	static const struct file_operations unattached = {0};
	OWNED(file) *file = NULL;
	TRY(file_new_unnamed(task, inode, NULL, &unattached, flags, NULL, &file));
	TRY(pipe_attach(task, file));
	*out = TAKE(file);
	return 0;
}

int pipe_new(struct task *task, uint32_t flags, struct file **read_end, struct file **write_end)
{
	OWNED(inode) *inode = NULL;
	OWNED(file) *reader = NULL;
	TRY(inode_new_unnamed(task, S_IFIFO | S_IRUSR | S_IWUSR, &inode));
	TRY(pipe_end_new(task, inode, LX_O_RDONLY | (flags & LX_O_NONBLOCK), &reader));
	TRY(pipe_end_new(task, inode, LX_O_WRONLY | (flags & (LX_O_NONBLOCK | LX_O_DIRECT)), write_end));
	*read_end = TAKE(reader);
	return 0;
}

/* A partner that came and went meanwhile counts too. */
static int wait_for_partner(struct task *task, struct pipe *pipe, const struct pipe_side *side)
{
	const uint64_t opens = side->opens;
	while (side->files == 0 && side->opens == opens) {
		const int result = wait_on(task, &pipe->openers, WAIT_ANY_EVENT, DEADLINE_NEVER);
		if (result < 0 && side->opens == opens)
			return result;
	}
	return 0;
}

int fifo_open(struct task *task, struct file *file, uint32_t flags)
{
	const bool is_named = file->inode->filesystem != kernel.vfs.hidden[HIDDEN_PIPES];
	const bool waits = is_named && !(flags & LX_O_NONBLOCK);
	const struct pipe *existing = file->inode->ties->pipe;
	if (!file->readable && !file->writable)
		return -EINVAL;
	if (is_named && !waits && !file->readable && (!existing || existing->readers.files == 0))
		return -ENXIO;

	TRY(pipe_attach(task, file));
	struct pipe_end *end = file->data;
	if (waits || !is_named)
		end->writer_opens_before = 0;
	struct pipe *pipe = end->pipe;
	const int result =
	        waits ? wait_for_partner(task, pipe, file->readable ? &pipe->writers : &pipe->readers) : 0;
	if (result < 0)
		pipe_release(file);
	return result;
}

/* A copy of the oldest bytes, which stays valid across a blocking point. NULL without memory. */
static uint8_t *pipe_copy_oldest(const struct pipe *pipe, size_t length)
{
	uint8_t *piece = memory_alloc_uninitialised(length);
	if (piece) {
		struct io io = io_over_kernel(NULL, piece, length);
		IGNORE(byte_queue_peek(&pipe->buffer.queue, &io, length));
	}
	return piece;
}

long pipe_drain(struct pipe *pipe, size_t limit, long (*consume)(void *context, struct bytes piece),
                void *context)
{
	if (limit == 0 || TRY(pipe_check_readable(pipe)) == 0)
		return 0;
	const size_t length = MIN(MIN(limit, PIPE_PIECE_MAX_BYTES), pipe->buffer.queue.length);
	SCOPED uint8_t *piece = pipe_copy_oldest(pipe, length);
	if (!piece)
		return -ENOMEM;

	pipe->readers.is_busy = true;
	const long taken = consume(context, (struct bytes){piece, length});
	pipe->readers.is_busy = false;
	if (taken > 0)
		pipe_buffer_drop(&pipe->buffer, taken);
	wait_queue_wake(&pipe->waiters, (taken > 0 ? LX_POLL_WRITABLE : 0) |
	                                        (pipe_check_readable(pipe) >= 0 ? LX_POLL_READABLE : 0));
	return taken;
}

long pipe_fill(struct task *task, struct pipe *pipe, size_t limit,
               long (*produce)(void *context, void *buffer, size_t capacity), void *context)
{
	if (limit == 0)
		return 0;
	TRY(pipe_check_writable(task, pipe));
	const size_t capacity = MIN(MIN(limit, PIPE_PIECE_MAX_BYTES), pipe_buffer_room(&pipe->buffer));
	if (capacity == 0)
		return -EAGAIN;
	SCOPED uint8_t *piece = memory_alloc_uninitialised(capacity);
	if (!piece)
		return -ENOMEM;

	pipe->writers.is_busy = true;
	long count = produce(context, piece, capacity);
	pipe->writers.is_busy = false;
	if (count > 0) {
		struct io io = io_over_kernel(task, piece, count);
		count = pipe_append(pipe, &io, false);
	}
	if (pipe_buffer_room(&pipe->buffer) > 0)
		wait_queue_wake(&pipe->waiters, LX_POLL_WRITABLE);
	return count;
}

long pipe_transfer(struct task *task, struct pipe *from, struct pipe *to, size_t limit, bool keep)
{
	if (limit == 0)
		return 0;
	const int readable = TRY(pipe_check_readable(from));
	TRY(pipe_check_writable(task, to));
	if (readable == 0)
		return 0;
	const size_t wanted = MIN(MIN(limit, PIPE_PIECE_MAX_BYTES), from->buffer.queue.length);
	const size_t length = MIN(wanted, pipe_buffer_room(&to->buffer));
	if (length == 0)
		return -EAGAIN;
	SCOPED uint8_t *piece = pipe_copy_oldest(from, length);
	if (!piece)
		return -ENOMEM;

	struct io io = io_over_kernel(task, piece, length);
	const long count = TRY(pipe_append(to, &io, false));
	if (!keep) {
		pipe_buffer_drop(&from->buffer, count);
		wait_queue_wake(&from->waiters, LX_POLL_WRITABLE);
	}
	return count;
}
