/*
 * A regular file that was a mirror when it was opened. It reads the lower file, which is its `data`, until
 * anyone changes it: so opening a file in order to truncate it copies nothing.
 */
#include "sentry/fs/overlay/node.h"

static struct file *lower_of(struct file *file)
{
	return overlay_node_of(file->inode)->is_mirror ? file->data : NULL;
}

static void mirror_release(struct file *file)
{
	tmpfs_file_operations.release(file);
	file_unref(file->data);
}

static long mirror_read(struct file *file, struct io *io, int64_t offset)
{
	struct file *lower = lower_of(file);
	return lower ? lower->operations->read(lower, io, offset)
	             : tmpfs_file_operations.read(file, io, offset);
}

static long mirror_write(struct file *file, struct io *io, int64_t offset)
{
	TRY(overlay_copy_up(file->inode));
	return tmpfs_file_operations.write(file, io, offset);
}

static int64_t mirror_seek(struct file *file, int64_t offset, int whence)
{
	struct file *lower = lower_of(file);
	return lower ? file_seek(lower, offset, whence) : tmpfs_file_operations.seek(file, offset, whence);
}

static int mirror_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	if (file->writable)
		TRY(overlay_copy_up(file->inode));
	struct file *lower = lower_of(file);
	if (!lower)
		return tmpfs_file_operations.map(file, request, out);
	return lower->operations->map ? lower->operations->map(lower, request, out) : -ENODEV;
}

static int mirror_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	TRY(overlay_copy_up(file->inode));
	return tmpfs_file_operations.allocate(file, mode, offset, length);
}

static int mirror_advise(struct file *file, int64_t offset, int64_t length, int advice)
{
	struct file *lower = lower_of(file);
	return lower && lower->operations->advise ? lower->operations->advise(lower, offset, length, advice)
	                                          : 0;
}

static const struct file_operations mirror_operations = {
        .traits = FILE_SEEKABLE,
        .release = mirror_release,
        .read = mirror_read,
        .write = mirror_write,
        .seek = mirror_seek,
        .map = mirror_map,
        .allocate = mirror_allocate,
        .advise = mirror_advise,
};

int overlay_open(struct inode *inode, struct file *file)
{
	struct overlay_node *node = overlay_node_of(inode);
	if (!node->lower)
		return tmpfs_node_operations.open(inode, file);
	if (S_ISDIR(inode->attributes.mode)) {
		file->operations = &overlay_directory_operations;
		return 0;
	}

	struct file *lower;
	const int error = layer_open(node->lower, LX_O_RDONLY, &lower);
	/* The host need not let us read a file that holds nothing, such as another user's lock. */
	if (error == -EACCES && node->lower->attributes.size == 0) {
		TRY(overlay_copy_up(inode));
		return tmpfs_node_operations.open(inode, file);
	}
	TRY(error);
	overlay_mirror_update(node);
	file->data = lower;
	file->operations = &mirror_operations;
	return 0;
}
