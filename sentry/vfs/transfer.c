/* Reading, writing and seeking: the checks, the offset and the waiting that all kinds of file share. */
#include "base/math.h"
#include "sentry/kernel/task.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/events.h"

static bool has_trait(const struct file *file, uint32_t traits)
{
	return file->operations->traits & traits;
}

static bool is_regular(const struct file *file)
{
	return S_ISREG(file->inode->attributes.mode) && has_trait(file, FILE_SEEKABLE);
}

bool file_takes_offsets(const struct file *file)
{
	const uint32_t mode = file->inode->attributes.mode;
	return has_trait(file, FILE_SEEKABLE | FILE_OWN_OFFSET) || S_ISDIR(mode) ||
	       (has_trait(file, FILE_IGNORES_SEEK) && S_ISCHR(mode));
}

int io_add_rw_flags(struct io *io, uint32_t rw_flags)
{
	if (rw_flags &
	    ~(LX_RWF_HIPRI | LX_RWF_DSYNC | LX_RWF_SYNC | LX_RWF_NOWAIT | LX_RWF_APPEND | LX_RWF_NOAPPEND))
		return -EOPNOTSUPP;
	if ((rw_flags & LX_RWF_APPEND) && (rw_flags & LX_RWF_NOAPPEND))
		return -EINVAL;
	io->flags |= (rw_flags & (LX_RWF_DSYNC | LX_RWF_SYNC) ? IO_SYNC : 0) |
	             (rw_flags & LX_RWF_NOWAIT ? IO_NONBLOCK : 0) |
	             (rw_flags & LX_RWF_APPEND ? IO_APPEND : 0) |
	             (rw_flags & LX_RWF_NOAPPEND ? IO_NO_APPEND : 0);
	return 0;
}

/* `deadline_ns` is 0 before the first wait of a transfer. */
static int transfer_wait(struct file *file, const struct io *io, uint32_t events, int64_t timeout_ns,
                         int64_t *deadline_ns)
{
	if ((io->flags & IO_NONBLOCK) || !file->wait_queue)
		return -EAGAIN;
	if (!*deadline_ns)
		*deadline_ns = timeout_ns ? deadline_after(timeout_ns) : DEADLINE_NEVER;

	const int result =
	        wait_on(io->task, file->wait_queue, events | LX_POLLERR | LX_POLLHUP, *deadline_ns);
	if (result == -ETIMEDOUT)
		return -EAGAIN;
	return result < 0 && timeout_ns ? -EINTR : result;
}

static long read_at(struct file *file, struct io *io, int64_t *offset)
{
	if (!io->remaining && is_regular(file))
		return 0;
	int64_t deadline_ns = 0;
	long count;
	while ((count = file->operations->read(file, io, *offset)) == -EAGAIN)
		TRY(transfer_wait(file, io, LX_POLL_READABLE | LX_POLLRDHUP, file->read_timeout_ns,
		                  &deadline_ns));
	TRY(count);

	*offset += count;
	if (is_regular(file))
		file_accessed(file);
	if (count && !file->silent)
		event_on_file(file->path.dentry, NOTIFY_ACCESS);
	return count;
}

static long write_waiting(struct file *file, struct io *io, int64_t offset)
{
	int64_t deadline_ns = 0;
	for (long total = 0;;) {
		long result = file->operations->write(file, io, offset + total);
		if (result == -EAGAIN) {
			result = transfer_wait(file, io, LX_POLL_WRITABLE, file->write_timeout_ns,
			                       &deadline_ns);
		} else if (result >= 0) {
			total += result;
			if (!result || !io->remaining || !has_trait(file, FILE_WRITES_ALL))
				return total;
		}
		if (result < 0)
			return total ? total : result;
	}
}

/* Finds where the write goes, and shortens it to what the file may hold. */
static int regular_write_prepare(struct file *file, struct io *io, int64_t *offset)
{
	if ((file->flags & LX_O_APPEND) && !(io->flags & IO_NO_APPEND))
		io->flags |= IO_APPEND;
	if (file->flags & LX_O_DSYNC)
		io->flags |= IO_SYNC;
	/* A file of /proc has no contents that could grow. */
	if (!file->operations->map && !file->operations->allocate && !file->operations->sync)
		return 0;

	TRY(file_drop_privileges(io->task, file));
	if (io->flags & IO_APPEND) {
		TRY(inode_refresh(file->inode));
		*offset = file->inode->attributes.size;
	}
	if (*offset == INT64_MAX)
		return -EFBIG;
	TRY(file_size_check_limit(io->task, *offset + 1));
	const uint64_t limit = MIN(task_limit(io->task, LX_RLIMIT_FSIZE), INT64_MAX);
	io->remaining = MIN(io->remaining, limit - *offset);
	return 0;
}

static long write_at(struct file *file, struct io *io, int64_t *offset)
{
	int64_t start = *offset;
	if (is_regular(file)) {
		if (!io->remaining)
			return 0;
		TRY(regular_write_prepare(file, io, &start));
	}
	const long count = TRY(write_waiting(file, io, start));

	*offset = start + count;
	if (count && !file->silent)
		event_on_file(file->path.dentry, NOTIFY_MODIFY);
	if (is_regular(file) && (io->flags & IO_SYNC))
		TRY(file_sync(file, SYNC_ALL));
	return count;
}

static long transfer_at(struct file *file, struct io *io, int64_t *offset,
                        long (*transfer)(struct file *file, struct io *io, int64_t *offset))
{
	int64_t end;
	if (*offset < 0 || add_overflows(*offset, io->remaining, &end))
		return -EINVAL;
	return transfer(file, io, offset);
}

static long transfer_run(struct file *file, struct io *io, int64_t *offset,
                         long (*transfer)(struct file *file, struct io *io, int64_t *offset))
{
	if (file->flags & LX_O_NONBLOCK)
		io->flags |= IO_NONBLOCK;
	if (offset) {
		io->flags |= IO_POSITIONAL;
		return transfer_at(file, io, offset, transfer);
	}
	if (!has_trait(file, FILE_SEEKABLE))
		return transfer(file, io, &(int64_t){0});
	if (file->wait_queue)
		return transfer_at(file, io, &file->offset, transfer);
	FIBER_MUTEX_HOLD(&file->offset_lock);
	return transfer_at(file, io, &file->offset, transfer);
}

long file_read(struct file *file, struct io *io, int64_t *offset)
{
	if (offset && !file_takes_offsets(file))
		return -ESPIPE;
	if (!file->readable)
		return -EBADF;
	if (S_ISDIR(file->inode->attributes.mode))
		return -EISDIR;
	return file->operations->read ? transfer_run(file, io, offset, read_at) : -EINVAL;
}

long file_write(struct file *file, struct io *io, int64_t *offset)
{
	if (offset && !file_takes_offsets(file))
		return -ESPIPE;
	if (!file->writable)
		return -EBADF;
	return file->operations->write ? transfer_run(file, io, offset, write_at) : -EINVAL;
}

long file_read_at(struct task *task, struct file *file, void *buffer, size_t length, int64_t offset)
{
	struct io io = io_over_kernel(task, buffer, length);
	while (io.remaining && TRY(file_read(file, &io, &offset)))
		continue;
	return io.done;
}

static int64_t seek_in_contents(struct file *file, int64_t offset, int whence)
{
	TRY(inode_refresh(file->inode));
	const int64_t size = file->inode->attributes.size;
	if (offset < 0 || offset >= size)
		return -ENXIO;
	if (file->operations->seek)
		return file->operations->seek(file, offset, whence);
	return whence == LX_SEEK_DATA ? offset : size;
}

static int64_t seek_target(struct file *file, int64_t offset, int whence)
{
	if (whence == LX_SEEK_DATA || whence == LX_SEEK_HOLE)
		return seek_in_contents(file, offset, whence);

	int64_t base = 0;
	if (whence == LX_SEEK_CUR) {
		base = file->offset;
	} else if (whence == LX_SEEK_END) {
		TRY(inode_refresh(file->inode));
		base = file->inode->attributes.size;
	}
	int64_t target;
	return add_overflows(base, offset, &target) || target < 0 ? -EINVAL : target;
}

int64_t file_seek(struct file *file, int64_t offset, int whence)
{
	if (whence < LX_SEEK_SET || whence > LX_SEEK_HOLE)
		return -EINVAL;
	if (has_trait(file, FILE_IGNORES_SEEK))
		return 0;
	if (has_trait(file, FILE_OWN_OFFSET) && file->operations->seek)
		return file->operations->seek(file, offset, whence);
	if (!has_trait(file, FILE_SEEKABLE) && !S_ISDIR(file->inode->attributes.mode))
		return -ESPIPE;

	FIBER_MUTEX_HOLD(&file->offset_lock);
	const int64_t target = TRY(seek_target(file, offset, whence));
	file->offset = target;
	return target;
}
