#include "sentry/fs/tmpfs/node.h"

#include <string.h>

#include "base/memory.h"

int tmpfs_node_allocate(struct tmpfs *tmpfs, uint32_t mode, struct inode **out)
{
	struct tmpfs_node *node = memory_alloc(tmpfs->node_bytes);
	if (!node)
		return -ENOMEM;
	inode_init(&node->inode, &tmpfs->filesystem, tmpfs->node_operations);
	node->inode.attributes.mode = mode;
	node->seals = LX_F_SEAL_SEAL;
	if (S_ISREG(mode))
		node->content.space = &tmpfs->space;
	tmpfs->space.used_inodes++;
	*out = &node->inode;
	return 0;
}

int tmpfs_node_new(struct tmpfs *tmpfs, const struct inode_creation *creation, struct inode **out)
{
	if (tmpfs_space_free_inodes(&tmpfs->space) == 0)
		return -ENOSPC;

	OWNED(inode) *inode = NULL;
	TRY(tmpfs_node_allocate(tmpfs, creation->mode, &inode));
	inode_apply_creation(inode, creation);
	inode->attributes.number = ++tmpfs->last_number;
	if (S_ISDIR(creation->mode))
		inode->attributes.size = 2 * TMPFS_ENTRY_BYTES;
	if (S_ISLNK(creation->mode)) {
		tmpfs_node_of(inode)->target = memory_copy_string(creation->target);
		if (!tmpfs_node_of(inode)->target)
			return -ENOSPC;
		inode->attributes.size = (int64_t)strlen(creation->target);
	}
	*out = TAKE(inode);
	return 0;
}

void tmpfs_node_release(struct inode *inode)
{
	struct tmpfs_node *node = tmpfs_node_of(inode);
	if (S_ISREG(inode->attributes.mode))
		content_clear(&node->content);
	else if (S_ISDIR(inode->attributes.mode))
		tmpfs_directory_clear(inode);
	else if (S_ISLNK(inode->attributes.mode))
		memory_free(node->target);
	xattrs_cleanup(&node->xattrs);
	tmpfs_of(inode->filesystem)->space.used_inodes--;
	memory_free(node);
}

void tmpfs_node_update_size(struct tmpfs_node *node)
{
	node->inode.attributes.size = node->content.size;
	node->inode.attributes.blocks = (int64_t)(node->content.page_count * STAT_BLOCKS_PER_PAGE);
}

int tmpfs_node_refresh(struct inode *inode)
{
	if (S_ISREG(inode->attributes.mode)) {
		content_measure(&tmpfs_node_of(inode)->content);
		tmpfs_node_update_size(tmpfs_node_of(inode));
	}
	return 0;
}

static int node_resize(struct tmpfs_node *node, int64_t size)
{
	if (!S_ISREG(node->inode.attributes.mode))
		return -EINVAL;
	if ((size < node->content.size && (node->seals & LX_F_SEAL_SHRINK)) ||
	    (size > node->content.size && (node->seals & LX_F_SEAL_GROW)))
		return -EPERM;
	TRY(content_resize(&node->content, size));
	tmpfs_node_update_size(node);
	return 0;
}

int tmpfs_node_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	struct tmpfs_node *node = tmpfs_node_of(inode);
	if ((change->mask & ATTRIBUTE_MODE) && (node->seals & LX_F_SEAL_EXEC) &&
	    ((change->mode ^ inode->attributes.mode) & LX_S_IXUGO))
		return -EPERM;
	if (change->mask & ATTRIBUTE_SIZE)
		TRY(node_resize(node, change->size));
	inode_apply_change(inode, change);
	return 0;
}

static int node_open(struct inode *inode, struct file *file)
{
	file->operations =
	        S_ISDIR(inode->attributes.mode) ? &tmpfs_directory_operations : &tmpfs_file_operations;
	return 0;
}

int tmpfs_node_read_link(struct inode *inode, struct text *target)
{
	text_append(target, bytes_of_string(tmpfs_node_of(inode)->target));
	return text_status(target);
}

int tmpfs_node_get_xattr(struct inode *inode, const char *name, struct text *value)
{
	return xattrs_get(&tmpfs_node_of(inode)->xattrs, name, value);
}

int tmpfs_node_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags)
{
	TRY(xattrs_set(&tmpfs_node_of(inode)->xattrs, name, value, flags));
	inode_touch(inode, ATTRIBUTE_CHANGE_TIME);
	return 0;
}

int tmpfs_node_list_xattrs(struct inode *inode, struct text *names)
{
	return xattrs_list(&tmpfs_node_of(inode)->xattrs, names);
}

const struct inode_operations tmpfs_node_operations = {
        .release = tmpfs_node_release,
        .refresh = tmpfs_node_refresh,
        .set_attributes = tmpfs_node_set_attributes,
        .open = node_open,
        .lookup = tmpfs_directory_lookup,
        .create = tmpfs_directory_create,
        .link = tmpfs_directory_link,
        .remove = tmpfs_directory_remove,
        .rename = tmpfs_directory_rename,
        .read_link = tmpfs_node_read_link,
        .get_xattr = tmpfs_node_get_xattr,
        .set_xattr = tmpfs_node_set_xattr,
        .list_xattrs = tmpfs_node_list_xattrs,
};
