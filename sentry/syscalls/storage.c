/* The space that files take, and getting their contents to and from it. */
#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/contents.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/filesystem.h"
#include "syscall-table/handlers.h"

long sys_truncate(struct task *task, guest_addr path_addr, int64_t size)
{
	if (size < 0)
		return -EINVAL;
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr, WALK_FOLLOW, &path));
	return path_truncate(task, &path, size);
}

long sys_ftruncate(struct task *task, int32_t fd, int64_t size)
{
	if (size < 0)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if (!S_ISREG(file->inode->attributes.mode) || !file->writable)
		return -EINVAL;
	return file_truncate(task, file, size);
}

long sys_fallocate(struct task *task, int32_t fd, uint32_t flags, int64_t offset, int64_t length)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return file_allocate(task, file, flags, offset, length);
}

long sys_fsync(struct task *task, int32_t fd)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return file_sync(file, SYNC_ALL);
}

long sys_fdatasync(struct task *task, int32_t fd)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return file_sync(file, SYNC_DATA);
}

/* The whole file is written back, which covers the range. */
long sys_sync_file_range(struct task *task, int32_t fd, int64_t offset, int64_t length, uint32_t flags)
{
	const uint32_t waits = LX_SYNC_FILE_RANGE_WAIT_BEFORE | LX_SYNC_FILE_RANGE_WAIT_AFTER;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	int64_t end;
	if ((flags & ~(waits | LX_SYNC_FILE_RANGE_WRITE)) || offset < 0 || length < 0 ||
	    add_overflows(offset, length, &end))
		return -EINVAL;
	if (!S_ISREG(file->inode->attributes.mode) && !S_ISDIR(file->inode->attributes.mode))
		return -ESPIPE;
	return flags ? file_sync(file, flags & waits ? SYNC_DATA : SYNC_START) : 0;
}

static int filesystem_sync(struct filesystem *filesystem)
{
	return filesystem->operations->sync ? filesystem->operations->sync(filesystem) : 0;
}

long sys_syncfs(struct task *task, int32_t fd)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return filesystem_sync(file->inode->filesystem);
}

long sys_sync(UNUSED struct task *task)
{
	struct filesystem *first = LIST_FIRST(&kernel.vfs.filesystems);
	for (struct filesystem *next = filesystem_ref(first); next;) {
		OWNED(filesystem) *filesystem = next;
		IGNORE(filesystem_sync(filesystem));
		next = LIST_NEXT(filesystem, link);
		if (next)
			filesystem_ref(next);
	}
	return 0;
}

static int file_advise(struct file *file, int64_t offset, int64_t length, int advice)
{
	return file->operations->advise ? file->operations->advise(file, offset, length, advice) : 0;
}

long sys_fadvise64(struct task *task, int32_t fd, int64_t offset, int64_t length, int32_t advice)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if (S_ISFIFO(file->inode->attributes.mode))
		return -ESPIPE;
	if (length < 0 || advice < 0 || advice > LX_POSIX_FADV_NOREUSE)
		return -EINVAL;
	return file_advise(file, offset, length, advice);
}

long sys_readahead(struct task *task, int32_t fd, int64_t offset, int64_t length)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if (!file->readable)
		return -EBADF;
	if (!S_ISREG(file->inode->attributes.mode) || !file_takes_offsets(file) || length < 0)
		return -EINVAL;
	return file_advise(file, offset, length, LX_POSIX_FADV_WILLNEED);
}

long sys_cachestat(struct task *task, int32_t fd, guest_addr range_addr, guest_addr counts_addr,
                   uint32_t flags)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	struct lx_cachestat_range range;
	TRY(copy_in(task, &range, range_addr, sizeof range));
	if (flags)
		return -EINVAL;
	const struct lx_cachestat counts = {.cached = TRY(file_count_cached_pages(file, range))};
	return copy_out(task, counts_addr, &counts, sizeof counts);
}
