/*
 * The inodes of a stage. Each stands for a lower inode, an upper one, or, for a merged directory, both.
 *
 * A mirror has no upper inode yet, and is known by its directory and name. Any other node is known by its
 * upper inode. A directory is copied up whole before it moves, so a merged one is always at its path on the
 * host.
 */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/filesystem.h"

struct stage_node {
	struct inode inode;
	struct inode *upper; /* NULL for a mirror */
	struct inode *lower; /* of a mirror or a merged directory */
	bool is_opaque;      /* a directory that was seen to have the mark */
	/* Of a mirror, while the name leads to it. */
	struct stage_node *parent; /* counted */
	char *name;
	RB_ENTRY(stage_node) link;
	LIST_HEAD(, stage_file) lower_readers;
};

struct stage_filesystem {
	struct filesystem filesystem;
	struct filesystem *lower;
	struct filesystem *upper;
	RB_HEAD(stage_node_tree, stage_node) nodes; /* not counted */
	RB_HEAD(kept_number_tree, kept_number) kept_numbers;
};

extern const struct inode_operations stage_inode_operations;

static inline struct stage_node *stage_node_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct stage_node, inode);
}

static inline struct stage_filesystem *stage_filesystem_of(const struct stage_node *node)
{
	return CONTAINER_OF(node->inode.filesystem, struct stage_filesystem, filesystem);
}

/* The inode that answers for the node. */
static inline struct inode *stage_node_top(const struct stage_node *node)
{
	return node->upper ? node->upper : node->lower;
}

static inline bool inode_is_directory(const struct inode *inode)
{
	return inode && S_ISDIR(inode->attributes.mode);
}

/* node.c */

/* Each finds or makes a node, as a new reference. */
MUST_CHECK int stage_node_get(struct stage_filesystem *stage, struct inode *upper, struct inode **out);
MUST_CHECK int stage_mirror_get(struct stage_node *directory, const char *name, struct inode *lower,
                                struct inode **out);
/* The name no longer leads to a mirror, if it did. */
void stage_mirror_forget(struct stage_node *directory, const char *name);
/* A mirror has been copied up. */
void stage_node_attach(struct stage_node *node, struct inode *upper);
void stage_node_set_lower(struct stage_node *node, struct inode *lower);
/* Takes over the attributes of the inodes beneath. */
void stage_node_update(struct stage_node *node);
void stage_node_release(struct inode *inode);

/* The inode number that shows for an upper file. A copy keeps its original's until the sandbox ends. */
uint64_t stage_number_shown(struct stage_filesystem *stage, uint64_t upper_number);
void stage_number_keep(const struct stage_node *node);
void stage_number_drop(struct stage_filesystem *stage, uint64_t upper_number);
void stage_numbers_release(struct stage_filesystem *stage);

/* lookup.c */

/* Looks in one layer's directory, which may be NULL. The result is NULL for a miss. */
MUST_CHECK int layer_find(struct inode *directory, const char *name, struct inode **out);
/* Merges an upper directory with `lower`, which may be NULL or any kind of file, unless it is opaque. */
MUST_CHECK int stage_directory_merge(struct stage_node *node, struct inode *lower);
int stage_lookup(struct inode *directory, struct lookup *lookup, struct inode **out);
bool stage_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached);

/* listing.c */

struct stage_entry {
	const char *name;
	uint64_t number;
	uint8_t type;
	RB_ENTRY(stage_entry) link;
};

/* `OWNED(stage_listing) listing = {0};` */
struct stage_listing {
	struct stage_entry *entries;
	size_t count;
	struct text names[2];
};

extern const struct file_operations stage_directory_operations;

/* What the workload sees in a directory. */
MUST_CHECK int stage_listing_read(struct stage_node *directory, struct stage_listing *listing);
/* All that is in one layer's directory. */
MUST_CHECK int layer_listing_read(struct inode *directory, struct stage_listing *listing);
void stage_listing_cleanup(struct stage_listing *listing);

/* copy_up.c */

/* Readies a node and the directories above it for a change. A regular file is copied up to `size`. */
MUST_CHECK int stage_copy_up(struct stage_node *node, int64_t size);
/* Readies a node for a move: afterwards nothing in or beneath it is the lower layer's. */
MUST_CHECK int stage_copy_up_whole(struct stage_node *node);

/* names.c */

int stage_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                 struct inode **out);
int stage_link(struct inode *directory, const char *name, struct inode *inode);
int stage_remove(struct inode *directory, const char *name, struct inode *inode);
int stage_rename(const struct renaming *renaming);

/* file.c */

int stage_open(struct inode *inode, struct file *file);
/* Makes the files that read the lower inode read the upper one. */
void stage_readers_follow(struct stage_node *node);
