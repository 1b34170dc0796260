/* The life of an open file. */
#include "sentry/vfs/file.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/lock.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/open.h"
#include "sentry/vfs/signaller.h"
#include "sentry/vfs/special.h"

#define FLAGS_FOR_OPEN_ONLY (LX_O_CREAT | LX_O_EXCL | LX_O_NOCTTY | LX_O_TRUNC | LX_O_CLOEXEC)

static const struct file_operations no_operations;

int file_new(struct task *task, const struct path *path, uint32_t flags, struct file **out)
{
	struct file *file = memory_new(struct file);
	if (!file)
		return -ENOMEM;

	const uint32_t mode = flags & LX_O_ACCMODE;
	file->references = 1;
	file->flags = flags & ~FLAGS_FOR_OPEN_ONLY;
	file->readable = !(flags & LX_O_PATH) && (mode == LX_O_RDONLY || mode == LX_O_RDWR);
	file->writable = mode == LX_O_WRONLY || mode == LX_O_RDWR;
	file->operations = &no_operations;
	file->path = path_ref(path);
	file->inode = path_inode(path);
	file->cred = cred_ref(task->cred);
	file->silent = true;
	kernel.vfs.file_count++;
	*out = file;
	return 0;
}

int file_new_at(struct task *task, const struct path *path, const struct file_operations *operations,
                uint32_t flags, void *data, struct file **out)
{
	TRY(file_new(task, path, flags, out));
	(*out)->operations = operations;
	(*out)->data = data;
	return 0;
}

static void file_count_writer(struct file *file, int change)
{
	file->holds_write = change > 0;
	file->inode->writers += change;
	file->inode->filesystem->writers += change;
	file->path.mount->writers += change;
}

int file_hold_write(struct file *file)
{
	if (!file->writable || !S_ISREG(file->inode->attributes.mode))
		return 0;
	if (file->inode->writers < 0)
		return -ETXTBSY;
	file_count_writer(file, 1);
	return 0;
}

static int inode_open(struct task *task, struct file *file, uint32_t flags)
{
	struct inode *inode = file->inode;
	const uint32_t mode = inode->attributes.mode;
	if (S_ISCHR(mode))
		return device_open(task, file, flags);
	if (S_ISFIFO(mode) && !(inode->filesystem->operations->traits & FILESYSTEM_OPENS_FIFOS))
		return flags & LX_O_DIRECT ? -EINVAL : fifo_open(task, file, flags);
	if (!(S_ISREG(mode) || S_ISDIR(mode) || S_ISFIFO(mode)) || !inode->operations->open)
		return -ENXIO;

	return inode->operations->open(inode, file);
}

int file_open_inode(struct task *task, struct file *file, uint32_t flags)
{
	const int result = inode_open(task, file, flags);
	if (result < 0) {
		file->operations = &no_operations;
		return result;
	}
	file->counted_open = true;
	file->inode->open_count++;
	return 0;
}

struct file *file_ref(struct file *file)
{
	file->references++;
	return file;
}

static void file_release(struct file *file)
{
	if (!file->silent)
		event_on_file(file->path.dentry, file->writable ? NOTIFY_CLOSE_WRITE : NOTIFY_CLOSE_NO_WRITE);
	while (!LIST_EMPTY(&file->observers)) {
		struct file_observer *observer = LIST_FIRST(&file->observers);
		LIST_REMOVE(observer, link);
		observer->closed(observer);
	}
	locks_release(file->inode, file);
	if (file->signaller)
		file_signaller_free(file);
	if (file->operations->release)
		file->operations->release(file);

	if (file->holds_write)
		file_count_writer(file, -1);
	file->inode->open_count -= file->counted_open;
	cred_unref(file->cred);
	path_cleanup(&file->path);
	kernel.vfs.file_count--;
	memory_free(file);
}

void file_unref(struct file *file)
{
	if (--file->references)
		return;
	file->next_released = kernel.vfs.released_files;
	kernel.vfs.released_files = file;
	if (kernel.vfs.releasing_files)
		return;

	kernel.vfs.releasing_files = true;
	while ((file = kernel.vfs.released_files)) {
		kernel.vfs.released_files = file->next_released;
		file_release(file);
	}
	kernel.vfs.releasing_files = false;
}

uint32_t file_poll(struct file *file)
{
	return file->operations->poll ? file->operations->poll(file) : LX_POLL_READABLE | LX_POLL_WRITABLE;
}

int file_sync(struct file *file, enum sync_kind kind)
{
	if (file->operations->sync)
		return file->operations->sync(file, kind);
	const uint32_t mode = file->inode->attributes.mode;
	return S_ISREG(mode) || S_ISDIR(mode) ? 0 : -EINVAL;
}
