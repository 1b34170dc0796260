#include "sentry/fs/overlay/overlay.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/overlay/node.h"

/* New files are numbered from here: far above what hosts give out, and still exact as a JavaScript number. */
#define FIRST_UPPER_NUMBER (0x1fULL << 48)

struct overlay {
	struct tmpfs upper;
	struct filesystem *lower;
};

/* The lower inode if it answers for this one, or else NULL. */
static struct inode *mirrored(struct inode *inode)
{
	const struct overlay_node *node = overlay_node_of(inode);
	return node->is_mirror ? node->lower : NULL;
}

static void node_release(struct inode *inode)
{
	struct overlay_node *node = overlay_node_of(inode);
	overlay_names_release(node);
	inode_cleanup(&node->lower);
	tmpfs_node_release(inode);
}

static int node_refresh(struct inode *inode)
{
	struct inode *lower = mirrored(inode);
	if (!lower)
		return tmpfs_node_refresh(inode);
	TRY(inode_refresh(lower));
	overlay_mirror_update(overlay_node_of(inode));
	return 0;
}

static int node_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	TRY(overlay_copy_up_part(inode, change->mask & ATTRIBUTE_SIZE ? change->size : INT64_MAX));
	return tmpfs_node_set_attributes(inode, change);
}

static int node_read_link(struct inode *inode, struct text *target)
{
	struct inode *lower = mirrored(inode);
	return lower ? lower->operations->read_link(lower, target) : tmpfs_node_read_link(inode, target);
}

static int node_get_xattr(struct inode *inode, const char *name, struct text *value)
{
	struct inode *lower = mirrored(inode);
	if (lower && lower->operations->get_xattr)
		return lower->operations->get_xattr(lower, name, value);
	return tmpfs_node_get_xattr(inode, name, value);
}

static int node_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags)
{
	TRY(overlay_copy_up(inode));
	return tmpfs_node_set_xattr(inode, name, value, flags);
}

static int node_list_xattrs(struct inode *inode, struct text *names)
{
	struct inode *lower = mirrored(inode);
	if (lower && lower->operations->list_xattrs)
		return lower->operations->list_xattrs(lower, names);
	return tmpfs_node_list_xattrs(inode, names);
}

static const struct inode_operations node_operations = {
        .release = node_release,
        .refresh = node_refresh,
        .set_attributes = node_set_attributes,
        .open = overlay_open,
        .lookup = overlay_lookup,
        .revalidate = overlay_revalidate,
        .create = overlay_create,
        .link = overlay_link,
        .remove = overlay_remove,
        .rename = overlay_rename,
        .read_link = node_read_link,
        .get_xattr = node_get_xattr,
        .set_xattr = node_set_xattr,
        .list_xattrs = node_list_xattrs,
};

static void overlay_release(struct filesystem *filesystem)
{
	struct overlay *overlay = CONTAINER_OF(tmpfs_of(filesystem), struct overlay, upper);
	filesystem_unref(overlay->lower);
	memory_free(overlay);
}

/* The room is that of the memory above. What lies below counts as used, since the overlay shows it. */
static int overlay_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	struct filesystem *lower = CONTAINER_OF(filesystem, struct overlay, upper.filesystem)->lower;
	struct lx_statfs below = *out;
	TRY(lower->operations->statfs(lower, &below));
	TRY(tmpfs_statfs(filesystem, out));
	out->blocks +=
	        (below.blocks - MIN(below.free_blocks, below.blocks)) * below.block_size / LX_PAGE_SIZE;
	return 0;
}

static const struct filesystem_operations overlay_operations = {
        .name = "overlay",
        .magic = LX_OVERLAYFS_SUPER_MAGIC,
        .traits = FILESYSTEM_ACCESS_TIMES,
        .release = overlay_release,
        .statfs = overlay_statfs,
};

int overlay_new(struct filesystem *lower, struct filesystem **out)
{
	struct overlay *overlay = memory_new(struct overlay);
	if (!overlay)
		return -ENOMEM;
	tmpfs_init(&overlay->upper, &overlay_operations, &node_operations, sizeof(struct overlay_node));
	overlay->upper.last_number = FIRST_UPPER_NUMBER;
	overlay->lower = filesystem_ref(lower);

	OWNED(filesystem) *filesystem = &overlay->upper.filesystem;
	TRY(overlay_mirror_new(&overlay->upper, lower->root, &filesystem->root));
	*out = TAKE(filesystem);
	return 0;
}

bool filesystem_is_overlay(const struct filesystem *filesystem)
{
	return filesystem->operations == &overlay_operations;
}
