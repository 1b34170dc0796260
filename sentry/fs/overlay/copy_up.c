/* Giving a mirror attributes and bytes of its own, before its first change. */
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/overlay/node.h"
#include "sentry/kernel/task.h"

#define COPY_BUFFER_BYTES (64 * KIB)

int overlay_open_lower(struct overlay_node *node, struct file **out)
{
	return file_new_unnamed(task_current(), node->lower, "lower", NULL, LX_O_RDONLY, NULL, out);
}

static bool is_all_zeros(const uint8_t *data, size_t length)
{
	return data[0] == 0 && memcmp(data, data + 1, length - 1) == 0;
}

/* The first offset from `offset` on that may hold data, or `size`. */
static int64_t lower_next_data(struct file *lower, int64_t offset, int64_t size)
{
	const int64_t found =
	        lower->operations->seek ? lower->operations->seek(lower, offset, LX_SEEK_DATA) : offset;
	return found == -ENXIO ? size : MAX(found, offset);
}

/* Long runs of zeros become holes. */
static int copy_bytes(struct overlay_node *node, int64_t size)
{
	OWNED(file) *lower = NULL;
	TRY(overlay_open_lower(node, &lower));
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(COPY_BUFFER_BYTES);
	if (!buffer)
		return -ENOMEM;

	int64_t offset = 0;
	while (offset < size) {
		struct io io = io_over_kernel(task_current(), buffer,
		                              MIN(COPY_BUFFER_BYTES, (uint64_t)(size - offset)));
		const long length = TRY(lower->operations->read(lower, &io, offset));
		if (length == 0)
			break;
		if (is_all_zeros(buffer, length)) {
			offset = lower_next_data(lower, offset + length, size);
			continue;
		}
		io = io_over_kernel(task_current(), buffer, length);
		if (content_write(&node->upper.content, &io, offset) != length)
			return -ENOSPC;
		offset += length;
	}
	return content_resize(&node->upper.content, MIN(offset, size));
}

static int copy_target(struct overlay_node *node)
{
	OWNED(text) target = {0};
	TRY(node->lower->operations->read_link(node->lower, &target));
	node->upper.target = memory_copy_string(text_string(&target));
	return node->upper.target ? 0 : -ENOSPC;
}

/* Leaves out those that cannot be read, and those that a tmpfs cannot hold. */
static int copy_xattrs(struct overlay_node *node)
{
	struct inode *lower = node->lower;
	OWNED(text) names = {0};
	xattrs_cleanup(&node->upper.xattrs);
	if (!lower->operations->list_xattrs || lower->operations->list_xattrs(lower, &names) < 0)
		return 0;

	for (size_t offset = 0; offset < names.length; offset += strlen(names.data + offset) + 1) {
		OWNED(text) value = {0};
		if (lower->operations->get_xattr(lower, names.data + offset, &value) < 0)
			continue;
		const struct bytes bytes = {(const uint8_t *)text_string(&value), value.length};
		if (xattrs_set(&node->upper.xattrs, names.data + offset, &bytes, 0) == -ENOSPC)
			return -ENOSPC;
	}
	return 0;
}

static int copy_body(struct overlay_node *node, int64_t max_size)
{
	const struct inode_attributes *attributes = &node->lower->attributes;
	if (S_ISLNK(attributes->mode))
		return copy_target(node);
	if (!S_ISREG(attributes->mode) || max_size == 0)
		return 0;
	const int result = copy_bytes(node, MIN(attributes->size, max_size));
	if (result < 0)
		content_clear(&node->upper.content);
	return result;
}

static void attributes_detach(struct overlay_node *node)
{
	struct inode *inode = overlay_inode(node);
	struct inode_attributes *attributes = &inode->attributes;
	/* The file's other names keep the lower file, and with it the number. */
	if (!S_ISDIR(attributes->mode) && attributes->links > 1)
		attributes->number = ++tmpfs_of(inode->filesystem)->last_number;
	/* For a directory, 1 tells programs that its subdirectories are not counted. */
	attributes->links = MIN(attributes->links, 1);
	if (S_ISREG(attributes->mode))
		tmpfs_node_update_size(&node->upper);
}

/* The parent is copied up already. */
static int copy_one(struct overlay_node *node, int64_t max_size)
{
	TRY(inode_refresh(node->lower));
	TRY(copy_xattrs(node));
	TRY(copy_body(node, max_size));

	overlay_mirror_update(node);
	attributes_detach(node);
	node->is_mirror = false;
	if (!S_ISDIR(node->lower->attributes.mode))
		inode_unref(TAKE(node->lower));
	/* The directory now holds the node, and not the node the directory. */
	if (node->parent) {
		inode_ref(overlay_inode(node));
		inode_unref(overlay_inode(node->parent));
	}
	return 0;
}

int overlay_copy_up_part(struct inode *inode, int64_t size)
{
	struct overlay_node *node = overlay_node_of(inode);
	while (node->is_mirror) {
		struct overlay_node *topmost = node;
		while (topmost->parent && topmost->parent->is_mirror)
			topmost = topmost->parent;
		TRY(copy_one(topmost, size));
	}
	return 0;
}

int overlay_copy_up(struct inode *inode)
{
	return overlay_copy_up_part(inode, INT64_MAX);
}
