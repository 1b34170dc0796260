/* Giving a mirror attributes and bytes of its own, before its first change. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/overlay/node.h"

static long bytes_store(void *content, struct io *io, int64_t offset)
{
	return content_write(content, io, offset);
}

static int copy_bytes(struct overlay_node *node, int64_t size)
{
	struct content *content = &node->upper.content;
	return content_resize(content, TRY(layer_copy_bytes(node->lower, size, bytes_store, content)));
}

static int copy_target(struct overlay_node *node)
{
	OWNED(text) target = {0};
	TRY(node->lower->operations->read_link(node->lower, &target));
	node->upper.target = memory_copy_string(text_string(&target));
	return node->upper.target ? 0 : -ENOSPC;
}

/* Leaves out those that a tmpfs cannot hold. */
static int xattr_store(void *xattrs, const char *name, const struct bytes *value)
{
	return xattrs_set(xattrs, name, value, 0) == -ENOSPC ? -ENOSPC : 0;
}

static int copy_body(struct overlay_node *node, int64_t max_size)
{
	const struct inode_attributes *attributes = &node->lower->attributes;
	if (S_ISLNK(attributes->mode))
		return copy_target(node);
	if (!S_ISREG(attributes->mode))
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
	/* An earlier attempt may have left some. */
	xattrs_cleanup(&node->upper.xattrs);
	TRY(layer_copy_xattrs(node->lower, xattr_store, &node->upper.xattrs));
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
