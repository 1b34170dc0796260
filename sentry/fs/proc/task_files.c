/* What /proc/PID shows of a task's descriptors, directories and mounts. */
#include <inttypes.h>

#include "sentry/fs/proc/files.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

/* The size that Linux reports for a descriptor's link. */
#define DESCRIPTOR_LINK_BYTES 64

static int64_t descriptor_next(const struct synthetic_access *directory, uint32_t index)
{
	return directory->subject->fds ? fd_table_next(directory->subject->fds, (int)index) : -1;
}

static struct file *descriptor_file(const struct synthetic_access *access)
{
	return access->subject->fds ? fd_table_peek(access->subject->fds, (int)access->node->index) : NULL;
}

static int descriptor_follow(const struct synthetic_access *access, struct path *out)
{
	const struct file *file = descriptor_file(access);
	if (!file)
		return -ENOENT;
	*out = path_ref(&file->path);
	return 0;
}

static void descriptor_update(const struct synthetic_access *access, struct inode_attributes *attributes)
{
	const struct file *file = descriptor_file(access);
	attributes->mode =
	        S_IFLNK | (file && file->readable ? 0500 : 0) | (file && file->writable ? 0300 : 0);
	attributes->size = DESCRIPTOR_LINK_BYTES;
}

const struct synthetic_family proc_descriptor_links = {
        .member = &(const struct synthetic_entry){"", SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED,
                                                  .follow = descriptor_follow, .update = descriptor_update},
        .next = descriptor_next,
};

static int descriptor_show(const struct synthetic_access *access, struct text *out)
{
	struct file *file = descriptor_file(access);
	if (!file)
		return -ENOENT;
	const bool close_on_exec = fd_is_close_on_exec(access->subject->fds, (int)access->node->index);
	text_printf(out, "pos:\t%" PRId64 "\nflags:\t0%o\nmnt_id:\t%u\nino:\t%" PRIu64 "\n", file->offset,
	            file->flags | (close_on_exec ? LX_O_CLOEXEC : 0), file->path.mount->id,
	            file->inode->attributes.number);
	if (file->operations && file->operations->describe)
		file->operations->describe(file, out);
	return 0;
}

const struct synthetic_family proc_descriptor_infos = {
        .member = &(const struct synthetic_entry){"", S_IFREG | 0444, SYNTHETIC_GUARDED,
                                                  .show = descriptor_show},
        .next = descriptor_next,
};

int proc_follow_root(const struct synthetic_access *access, struct path *out)
{
	if (!access->subject->fs)
		return -ENOENT;
	*out = path_ref(&access->subject->fs->root);
	return 0;
}

int proc_follow_working_directory(const struct synthetic_access *access, struct path *out)
{
	if (!access->subject->fs)
		return -ENOENT;
	*out = path_ref(&access->subject->fs->working_directory);
	return 0;
}

int proc_show_mounts(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	if (!task->namespaces || !task->fs)
		return -EINVAL;
	mount_print_mounts(out, task->namespaces->mount, &task->fs->root);
	return 0;
}

int proc_show_mountinfo(const struct synthetic_access *access, struct text *out)
{
	const struct task *task = access->subject;
	if (!task->namespaces || !task->fs)
		return -EINVAL;
	mount_print_mountinfo(out, task->namespaces->mount, &task->fs->root);
	return 0;
}
