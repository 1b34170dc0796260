#include "sentry/vfs/contents.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/filesystem.h"

#define COPY_CHUNK_BYTES (128 * KIB)

/* One end of a copy. `offset` is NULL for the file's own. */
struct copy_end {
	struct file *file;
	int64_t *offset;
};

/* Fills a pipe no further than it has room, once it has taken something: its reader may be this task. */
static long chunk_write(struct task *task, struct copy_end to, void *chunk, size_t length, bool is_first)
{
	struct file *file = to.file;
	for (;;) {
		struct io io = io_over_kernel(task, chunk, length);
		if (!S_ISFIFO(file->inode->attributes.mode))
			return file_write(file, &io, to.offset);

		io.flags = IO_NONBLOCK;
		const long count = file_write(file, &io, NULL);
		if (count != -EAGAIN || !is_first || (file->flags & LX_O_NONBLOCK) || !file->wait_queue)
			return count;
		TRY(wait_on(task, file->wait_queue, LX_POLL_WRITABLE | LX_POLLERR | LX_POLLHUP,
		            DEADLINE_NEVER));
	}
}

/* The source is read at an offset, so that what the target does not take is not lost. */
static long chunks_copy(struct task *task, struct copy_end from, struct copy_end to, uint64_t length)
{
	length = MIN(length, LX_MAX_RW_COUNT);
	SCOPED void *chunk = memory_alloc_uninitialised(MIN(length + 1, COPY_CHUNK_BYTES));
	if (!chunk)
		return -ENOMEM;

	uint64_t total = 0;
	while (total < length) {
		int64_t offset = *from.offset;
		struct io io = io_over_kernel(task, chunk, MIN(length - total, COPY_CHUNK_BYTES));
		const long available = file_read(from.file, &io, &offset);
		const long count =
		        available > 0 ? chunk_write(task, to, chunk, available, !total) : available;
		if (count <= 0)
			return total ? (long)total : count;
		*from.offset += count;
		total += count;
		if (count < available || task_is_interrupted(task))
			break;
		if (count == COPY_CHUNK_BYTES)
			fiber_yield();
	}
	return total;
}

static long copy_run(struct task *task, struct copy_end from, struct copy_end to, uint64_t length)
{
	if (from.offset)
		return chunks_copy(task, from, to, length);
	int64_t offset = TRY(file_seek(from.file, 0, LX_SEEK_CUR));
	const long count = TRY(chunks_copy(task, (struct copy_end){from.file, &offset}, to, length));
	TRY(file_seek(from.file, offset, LX_SEEK_SET));
	return count;
}

long file_send(struct task *task, struct file *from, int64_t *offset, struct file *to, uint64_t length)
{
	if (!from->readable)
		return -EBADF;
	if (offset && !file_takes_offsets(from))
		return -ESPIPE;
	if (length > INT64_MAX || (offset && *offset < 0))
		return -EINVAL;
	if (!to->writable)
		return -EBADF;
	if (!file_takes_offsets(from) || S_ISDIR(from->inode->attributes.mode) ||
	    ((to->flags & LX_O_APPEND) && !S_ISFIFO(to->inode->attributes.mode)))
		return -EINVAL;
	return copy_run(task, (struct copy_end){from, offset}, (struct copy_end){to, NULL}, length);
}

static int copy_range_check_files(const struct file *from, const struct file *to)
{
	const uint32_t from_mode = from->inode->attributes.mode, to_mode = to->inode->attributes.mode;
	if (S_ISDIR(from_mode) || S_ISDIR(to_mode))
		return -EISDIR;
	if (!S_ISREG(from_mode) || !S_ISREG(to_mode))
		return -EINVAL;
	if (!from->readable || !to->writable || (to->flags & LX_O_APPEND))
		return -EBADF;
	return from->inode->filesystem == to->inode->filesystem ? 0 : -EXDEV;
}

long file_copy_range(struct task *task, struct file *from, int64_t *from_offset, struct file *to,
                     int64_t *to_offset, uint64_t length)
{
	TRY(copy_range_check_files(from, to));
	const int64_t source = from_offset ? *from_offset : TRY(file_seek(from, 0, LX_SEEK_CUR));
	const int64_t target = to_offset ? *to_offset : TRY(file_seek(to, 0, LX_SEEK_CUR));
	uint64_t end;
	if (add_overflows((uint64_t)source, length, &end) || add_overflows((uint64_t)target, length, &end))
		return -EOVERFLOW;
	if (source < 0 || target < 0)
		return -EINVAL;

	TRY(inode_refresh(from->inode));
	length = MIN(length, (uint64_t)MAX(from->inode->attributes.size - source, 0));
	if (target == INT64_MAX)
		return -EFBIG;
	length = MIN(length, (uint64_t)(INT64_MAX - target));
	if (from->inode == to->inode && (uint64_t)MAX(source - target, target - source) < length)
		return -EINVAL;
	return copy_run(task, (struct copy_end){from, from_offset}, (struct copy_end){to, to_offset}, length);
}

static int allocate_check_mode(uint32_t mode)
{
	const bool keeps_size = mode & LX_FALLOC_FL_KEEP_SIZE;
	switch (mode & ~LX_FALLOC_FL_KEEP_SIZE) {
	case 0:
	case LX_FALLOC_FL_ZERO_RANGE:
	case LX_FALLOC_FL_UNSHARE_RANGE:
		return 0;
	case LX_FALLOC_FL_PUNCH_HOLE:
		return keeps_size ? 0 : -EOPNOTSUPP;
	case LX_FALLOC_FL_COLLAPSE_RANGE:
	case LX_FALLOC_FL_INSERT_RANGE:
		return keeps_size ? -EOPNOTSUPP : 0;
	default:
		return -EOPNOTSUPP;
	}
}

int file_allocate(struct task *task, struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	const struct inode_attributes *attributes = &file->inode->attributes;
	if (offset < 0 || length <= 0)
		return -EINVAL;
	TRY(allocate_check_mode(mode));
	if (!file->writable)
		return -EBADF;
	if (!S_ISREG(attributes->mode))
		return S_ISFIFO(attributes->mode) ? -ESPIPE : -ENODEV;
	int64_t end;
	if (add_overflows(offset, length, &end))
		return -EFBIG;
	if (!file->operations->allocate)
		return -EOPNOTSUPP;

	if (!(mode & LX_FALLOC_FL_KEEP_SIZE) && end > attributes->size)
		TRY(file_size_check_limit(task, end));
	TRY(file_drop_privileges(task, file));
	TRY(file->operations->allocate(file, mode, offset, length));
	if (!file->silent)
		event_on_file(file->path.dentry, NOTIFY_MODIFY);
	return 0;
}

int64_t file_count_cached_pages(struct file *file, struct lx_cachestat_range range)
{
	if (!S_ISREG(file->inode->attributes.mode))
		return 0;
	if (file->inode->filesystem->operations->magic != LX_TMPFS_MAGIC || !file->operations->seek)
		return -EOPNOTSUPP;

	uint64_t end;
	if (!range.length || add_overflows(range.offset, range.length, &end))
		end = UINT64_MAX;
	end = MIN(end, (uint64_t)file->inode->attributes.size);

	int64_t pages = 0;
	for (uint64_t offset = align_down(range.offset, LX_PAGE_SIZE); offset < end;) {
		const int64_t data = file->operations->seek(file, offset, LX_SEEK_DATA);
		if (data < 0 || (uint64_t)data >= end)
			break;
		const uint64_t hole = TRY(file->operations->seek(file, data, LX_SEEK_HOLE));
		offset = align_up(MIN(MAX(hole, (uint64_t)data + 1), end), LX_PAGE_SIZE);
		pages += (offset - align_down(data, LX_PAGE_SIZE)) / LX_PAGE_SIZE;
	}
	return pages;
}
