#include "sentry/fs/stage/stage.h"

#include "base/memory.h"
#include "gofer/rpc/layer.h"
#include "sentry/fs/stage/node.h"

#define STAGE_MAGIC 0x73746167 /* "stag" */

static int node_refresh(struct inode *inode)
{
	struct stage_node *node = stage_node_of(inode);
	if (node->upper)
		TRY(inode_refresh(node->upper));
	if (node->lower)
		TRY(inode_refresh(node->lower));
	stage_node_update(node);
	return 0;
}

static int node_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	struct stage_node *node = stage_node_of(inode);
	const uint32_t new_mode = (inode->attributes.mode & S_IFMT) | (change->mode & ~(S_ISUID | S_ISGID));
	if (change->mask & ATTRIBUTE_MODE && layer_mode_is_whiteout(new_mode))
		return -EPERM;
	TRY(stage_copy_up(node, change->mask & ATTRIBUTE_SIZE ? change->size : INT64_MAX));

	struct attribute_change passed = *change;
	passed.file = NULL;
	const int error = node->upper->operations->set_attributes(node->upper, &passed);
	stage_node_update(node);
	return error;
}

static int node_read_link(struct inode *inode, struct text *target)
{
	struct inode *top = stage_node_top(stage_node_of(inode));
	return top->operations->read_link(top, target);
}

static int node_get_xattr(struct inode *inode, const char *name, struct text *value)
{
	struct inode *top = stage_node_top(stage_node_of(inode));
	return top->operations->get_xattr(top, name, value);
}

static int node_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags)
{
	struct stage_node *node = stage_node_of(inode);
	TRY(stage_copy_up(node, INT64_MAX));
	return node->upper->operations->set_xattr(node->upper, name, value, flags);
}

static int node_list_xattrs(struct inode *inode, struct text *names)
{
	struct inode *top = stage_node_top(stage_node_of(inode));
	return top->operations->list_xattrs(top, names);
}

const struct inode_operations stage_inode_operations = {
        .release = stage_node_release,
        .refresh = node_refresh,
        .set_attributes = node_set_attributes,
        .open = stage_open,
        .lookup = stage_lookup,
        .revalidate = stage_revalidate,
        .create = stage_create,
        .link = stage_link,
        .remove = stage_remove,
        .rename = stage_rename,
        .read_link = node_read_link,
        .get_xattr = node_get_xattr,
        .set_xattr = node_set_xattr,
        .list_xattrs = node_list_xattrs,
};

static struct stage_filesystem *stage_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct stage_filesystem, filesystem);
}

static void stage_release(struct filesystem *filesystem)
{
	struct stage_filesystem *stage = stage_of(filesystem);
	stage_numbers_release(stage);
	filesystem_unref(stage->lower);
	filesystem_unref(stage->upper);
	memory_free(stage);
}

static int stage_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	struct filesystem *upper = stage_of(filesystem)->upper;
	return upper->operations->statfs(upper, out);
}

static int stage_sync(struct filesystem *filesystem)
{
	struct filesystem *upper = stage_of(filesystem)->upper;
	return upper->operations->sync ? upper->operations->sync(upper) : 0;
}

static const struct filesystem_operations stage_operations = {
        .name = "stage",
        .magic = STAGE_MAGIC,
        .release = stage_release,
        .statfs = stage_statfs,
        .sync = stage_sync,
};

int stage_filesystem_new(struct filesystem *lower, struct filesystem *upper, struct filesystem **out)
{
	if (!inode_is_directory(lower->root) || !inode_is_directory(upper->root))
		return -ENOTDIR;
	struct stage_filesystem *stage = memory_new(struct stage_filesystem);
	if (!stage)
		return -ENOMEM;
	filesystem_init(&stage->filesystem, &stage_operations);
	stage->lower = filesystem_ref(lower);
	stage->upper = filesystem_ref(upper);

	OWNED(filesystem) *filesystem = &stage->filesystem;
	TRY(stage_node_get(stage, upper->root, &filesystem->root));
	TRY(stage_directory_merge(stage_node_of(filesystem->root), lower->root));
	*out = TAKE(filesystem);
	return 0;
}
