/*
 * The inodes of an overlay. Each is a tmpfs inode that may stand for a lower one.
 *
 * Until it is copied up, such an inode mirrors the lower one, and lives only as long as the kernel uses it.
 * From then on its own attributes and bytes count, and its directory keeps it. A directory keeps its lower
 * directory for good, wherever it is moved: its names are its tmpfs entries, then those of the lower one that
 * no whiteout hides.
 */
#pragma once

#include "sentry/fs/tmpfs/node.h"
#include "sentry/vfs/layer.h"

/* What became of a name in a lower directory. */
struct lower_name {
	const char *name;          /* follows the struct */
	struct overlay_node *node; /* NULL for a whiteout. Counted once the node is copied up */
	RB_ENTRY(lower_name) link;
};

struct overlay_node {
	struct tmpfs_node upper;
	struct inode *lower; /* NULL if there is none, or no more need of it */
	bool is_mirror;      /* not copied up */
	bool is_removed;
	/* While a lower name leads here. `parent` is counted only by a mirror. */
	struct overlay_node *parent;
	struct lower_name *name;
	RB_HEAD(lower_name_tree, lower_name) lower_names;
};

static inline struct overlay_node *overlay_node_of(struct inode *inode)
{
	return CONTAINER_OF(tmpfs_node_of(inode), struct overlay_node, upper);
}

static inline struct inode *overlay_inode(struct overlay_node *node)
{
	return &node->upper.inode;
}

/* names.c */

/* A mirror that has no name yet. */
MUST_CHECK int overlay_mirror_new(struct tmpfs *tmpfs, struct inode *lower, struct inode **out);
/* Takes over the lower inode's present attributes, if the node is a mirror. */
void overlay_mirror_update(struct overlay_node *node);
/* Whether the lower directory's entry of that name shows. Amends `number` if copying up has changed it. */
bool overlay_shows(struct overlay_node *directory, const char *name, uint64_t *number);
/* Cuts every tie of a node that is being released. */
void overlay_names_release(struct overlay_node *node);

/* Inode operations. */
int overlay_lookup(struct inode *directory, struct lookup *lookup, struct inode **out);
bool overlay_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached);
int overlay_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                   struct inode **out);
int overlay_link(struct inode *directory, const char *name, struct inode *inode);
int overlay_remove(struct inode *directory, const char *name, struct inode *inode);
int overlay_rename(const struct renaming *renaming);

/* copy_up.c */

/* Readies an inode and the directories above it for a change. */
MUST_CHECK int overlay_copy_up(struct inode *inode);
/* The same, for a regular file that is about to be cut to `size`. */
MUST_CHECK int overlay_copy_up_part(struct inode *inode, int64_t size);

/* listing.c */

extern const struct file_operations overlay_directory_operations;

/* -ENOTEMPTY if the inode is a directory that shows a name. */
MUST_CHECK int overlay_check_empty(struct inode *inode);

/* file.c */

int overlay_open(struct inode *inode, struct file *file);
