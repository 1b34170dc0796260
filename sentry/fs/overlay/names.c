/* Finding and changing the names of an overlay. */
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/overlay/node.h"

static int lower_name_compare(const struct lower_name *a, const struct lower_name *b)
{
	return strcmp(a->name, b->name);
}

DEFINE_TREE(lower_name_tree, lower_name, link, lower_name_compare)

static struct lower_name *lower_name_find(struct overlay_node *directory, const char *name)
{
	struct lower_name key = {.name = name};
	return RB_FIND(lower_name_tree, &directory->lower_names, &key);
}

/* Makes a lower name lead to a new mirror. */
static int lower_name_add(struct overlay_node *directory, const char *name, struct overlay_node *mirror)
{
	const size_t name_size = strlen(name) + 1;
	struct lower_name *entry = memory_alloc(sizeof *entry + name_size);
	if (!entry)
		return -ENOMEM;
	entry->name = memcpy(entry + 1, name, name_size);
	entry->node = mirror;
	RB_INSERT(lower_name_tree, &directory->lower_names, entry);
	mirror->name = entry;
	mirror->parent = directory;
	inode_ref(overlay_inode(directory));
	return 0;
}

/* Turns the name into a whiteout. That may release the node, or the directory. */
static void lower_name_white_out(struct lower_name *entry)
{
	struct overlay_node *node = TAKE(entry->node);
	struct overlay_node *directory = TAKE(node->parent);
	node->name = NULL;
	inode_unref(overlay_inode(node->is_mirror ? directory : node));
}

static void lower_name_free(struct overlay_node *directory, struct lower_name *entry)
{
	RB_REMOVE(lower_name_tree, &directory->lower_names, entry);
	if (entry->node)
		lower_name_white_out(entry);
	memory_free(entry);
}

void overlay_names_release(struct overlay_node *node)
{
	if (node->name)
		lower_name_free(node->parent, node->name);
	struct lower_name *entry, *next;
	RB_FOREACH_SAFE (entry, lower_name_tree, &node->lower_names, next)
		lower_name_free(node, entry);
}

bool overlay_shows(struct overlay_node *directory, const char *name, uint64_t *number)
{
	const struct lower_name *entry = lower_name_find(directory, name);
	if ((entry && !entry->node) || tmpfs_directory_find(overlay_inode(directory), name))
		return false;
	if (entry && !entry->node->is_mirror)
		*number = overlay_inode(entry->node)->attributes.number;
	return true;
}

void overlay_mirror_update(struct overlay_node *node)
{
	if (!node->is_mirror)
		return;
	overlay_inode(node)->attributes = node->lower->attributes;
	if (node->is_removed)
		overlay_inode(node)->attributes.links = 0;
}

int overlay_mirror_new(struct tmpfs *tmpfs, struct inode *lower, struct inode **out)
{
	TRY(tmpfs_node_allocate(tmpfs, lower->attributes.mode, out));
	struct overlay_node *node = overlay_node_of(*out);
	node->lower = inode_ref(lower);
	node->is_mirror = true;
	overlay_mirror_update(node);
	return 0;
}

/* `known` is the name's entry, which leads to a mirror, or NULL. */
static int lookup_lower(struct overlay_node *directory, struct lookup *lookup, struct lower_name *known,
                        struct inode **out)
{
	/* The lower lookup may shrink the name cache, which may be all that holds the mirror. */
	OWNED(inode) *old = known ? inode_ref(overlay_inode(known->node)) : NULL;
	OWNED(inode) *lower = NULL;
	TRY(directory->lower->operations->lookup(directory->lower, lookup, &lower));
	if (known && known->node->lower == lower) {
		overlay_mirror_update(known->node);
		*out = TAKE(old);
		return 0;
	}
	if (known)
		lower_name_free(directory, known);

	OWNED(inode) *mirror = NULL;
	TRY(overlay_mirror_new(tmpfs_of(overlay_inode(directory)->filesystem), lower, &mirror));
	TRY(lower_name_add(directory, lookup->name, overlay_node_of(mirror)));
	*out = TAKE(mirror);
	return 0;
}

int overlay_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct overlay_node *node = overlay_node_of(directory);
	if (tmpfs_directory_lookup(directory, lookup, out) == 0)
		return 0;
	if (!node->lower || directory->attributes.links == 0)
		return -ENOENT;

	struct lower_name *known = lower_name_find(node, lookup->name);
	if (!known || (known->node && known->node->is_mirror))
		return lookup_lower(node, lookup, known, out);
	if (!known->node)
		return -ENOENT;
	*out = inode_ref(overlay_inode(known->node));
	return 0;
}

bool overlay_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached)
{
	struct inode *lower = overlay_node_of(directory)->lower;
	struct overlay_node *node = cached ? overlay_node_of(cached) : NULL;
	if (!lower || !lower->operations->revalidate || (node && !node->is_mirror))
		return true;
	if (!lower->operations->revalidate(lower, lookup, node ? node->lower : NULL))
		return false;
	if (node)
		overlay_mirror_update(node);
	return true;
}

int overlay_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                   struct inode **out)
{
	if (name)
		TRY(overlay_copy_up(directory));
	return tmpfs_directory_create(directory, name, creation, out);
}

int overlay_link(struct inode *directory, const char *name, struct inode *inode)
{
	TRY(overlay_copy_up(directory));
	TRY(overlay_copy_up(inode));
	return tmpfs_directory_link(directory, name, inode);
}

/* The lower name that leads to `inode`, or NULL if it is reached through a tmpfs entry. */
static struct lower_name *lower_name_of(struct inode *directory, const char *name, struct inode *inode)
{
	struct lower_name *entry = lower_name_find(overlay_node_of(directory), name);
	return entry && entry->node == overlay_node_of(inode) ? entry : NULL;
}

/* Removes a lower name without copying up what it leads to. */
static void lower_name_remove(struct inode *directory, struct lower_name *entry)
{
	struct overlay_node *node = entry->node;
	tmpfs_directory_note_removal(directory, overlay_inode(node));
	node->is_removed = true;
	overlay_mirror_update(node);
	lower_name_white_out(entry);
}

int overlay_remove(struct inode *directory, const char *name, struct inode *inode)
{
	TRY(overlay_check_empty(inode));
	TRY(overlay_copy_up(directory));
	struct lower_name *entry = lower_name_of(directory, name, inode);
	if (!entry)
		return tmpfs_directory_remove(directory, name, inode);
	lower_name_remove(directory, entry);
	return 0;
}

/* Turns a lower name into a tmpfs entry. The workload sees no difference. */
static int name_adopt(struct inode *directory, const char *name, struct inode *inode)
{
	struct lower_name *entry = lower_name_of(directory, name, inode);
	if (!entry)
		return 0;
	TRY(overlay_copy_up(inode));
	TRY(tmpfs_directory_add(directory, name, inode));
	lower_name_white_out(entry);
	return 0;
}

int overlay_rename(const struct renaming *renaming)
{
	const bool replaces = renaming->replaced && !(renaming->flags & LX_RENAME_EXCHANGE);
	if (replaces)
		TRY(overlay_check_empty(renaming->replaced));
	TRY(overlay_copy_up(renaming->old_directory));
	TRY(overlay_copy_up(renaming->new_directory));
	TRY(name_adopt(renaming->old_directory, renaming->old_name, renaming->moved));

	struct lower_name *replaced_name =
	        replaces ? lower_name_of(renaming->new_directory, renaming->new_name, renaming->replaced)
	                 : NULL;
	if (!replaced_name) {
		if (renaming->replaced)
			TRY(name_adopt(renaming->new_directory, renaming->new_name, renaming->replaced));
		return tmpfs_directory_rename(renaming);
	}

	struct renaming onto_nothing = *renaming;
	onto_nothing.replaced = NULL;
	TRY(tmpfs_directory_rename(&onto_nothing));
	lower_name_remove(renaming->new_directory, replaced_name);
	return 0;
}
