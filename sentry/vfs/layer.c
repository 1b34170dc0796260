#include "sentry/vfs/layer.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"

#define COPY_BUFFER_BYTES (64 * KIB)

int layer_open(struct inode *inode, uint32_t flags, struct file **out)
{
	return file_new_unnamed(task_current(), inode, "layer", NULL, flags, NULL, out);
}

static bool is_all_zeros(const uint8_t *data, size_t length)
{
	return data[0] == 0 && memcmp(data, data + 1, length - 1) == 0;
}

/* The first offset from `offset` on that may hold data, or `size`. */
static int64_t data_next(struct file *file, int64_t offset, int64_t size)
{
	if (offset == size || !file->operations->seek)
		return offset;
	const int64_t found = file->operations->seek(file, offset, LX_SEEK_DATA);
	return found == -ENXIO ? size : MIN(size, MAX(found, offset));
}

int64_t layer_copy_bytes(struct inode *lower, int64_t size,
                         long (*store)(void *copy, struct io *io, int64_t offset), void *copy)
{
	if (size == 0)
		return 0;
	OWNED(file) *from = NULL;
	TRY(layer_open(lower, LX_O_RDONLY, &from));
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(MIN(COPY_BUFFER_BYTES, (uint64_t)size));
	if (!buffer)
		return -ENOMEM;

	int64_t offset = 0;
	while (offset < size) {
		struct io io = io_over_kernel(task_current(), buffer,
		                              MIN(COPY_BUFFER_BYTES, (uint64_t)(size - offset)));
		const long length = TRY(from->operations->read(from, &io, offset));
		if (length == 0)
			break;
		if (is_all_zeros(buffer, length)) {
			offset = data_next(from, offset + length, size);
			continue;
		}
		for (io = io_over_kernel(task_current(), buffer, length); io.remaining;)
			if (TRY(store(copy, &io, offset + io.done)) == 0)
				return -ENOSPC;
		offset += length;
	}
	return offset;
}

/* A shortage of memory must not pass for an attribute that cannot be read. */
static int shortage_only(int error)
{
	return error == -ENOMEM ? error : 0;
}

int layer_copy_xattrs(struct inode *lower,
                      int (*store)(void *copy, const char *name, const struct bytes *value), void *copy)
{
	OWNED(text) names = {0};
	int error = lower->operations->list_xattrs ? lower->operations->list_xattrs(lower, &names) : 0;
	if (error < 0)
		return shortage_only(error);
	for (size_t offset = 0; offset < names.length; offset += strlen(names.data + offset) + 1) {
		OWNED(text) value = {0};
		error = lower->operations->get_xattr(lower, names.data + offset, &value);
		const struct bytes bytes = bytes_of_text(&value);
		TRY(error < 0 ? shortage_only(error) : store(copy, names.data + offset, &bytes));
	}
	return 0;
}
