/*
 * The inodes of a tmpfs, for tmpfs itself and for the overlay, which extends them. The functions with the
 * signatures of inode and file operations have the contracts of those. Only fallocate blocks.
 */
#pragma once

#include "sentry/fs/tmpfs/content.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/fs/tmpfs/xattrs.h"

/* What each entry adds to the size of a directory, "." and ".." included, as on Linux. */
#define TMPFS_ENTRY_BYTES 20LL
/* Positions in a listing stay below this. */
#define TMPFS_POSITION_LIMIT (1ULL << 52)

struct tmpfs {
	struct filesystem filesystem;
	struct tmpfs_space space;
	uint64_t last_number;
	const struct inode_operations *node_operations;
	size_t node_bytes; /* of the struct that starts with a struct tmpfs_node */
};

/* Each entry holds a reference to its inode. */
struct tmpfs_directory {
	RB_HEAD(entry_name_tree, tmpfs_entry) by_name;
	RB_HEAD(entry_age_tree, tmpfs_entry) by_age;
	uint64_t last_serial;
};

struct tmpfs_node {
	struct inode inode;
	struct xattrs xattrs;
	uint32_t seals;
	union {
		struct content content;
		struct tmpfs_directory directory;
		char *target;
	};
};

static inline struct tmpfs *tmpfs_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct tmpfs, filesystem);
}

static inline struct tmpfs_node *tmpfs_node_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct tmpfs_node, inode);
}

/* tmpfs.c */

/* Sets up a zeroed tmpfs, which has no root yet. */
void tmpfs_init(struct tmpfs *tmpfs, const struct filesystem_operations *operations,
                const struct inode_operations *node_operations, size_t node_bytes);
int tmpfs_statfs(struct filesystem *filesystem, struct lx_statfs *out);

/* node.c */

extern const struct inode_operations tmpfs_node_operations;

/* An empty inode of that type, with no other attribute set. */
MUST_CHECK int tmpfs_node_allocate(struct tmpfs *tmpfs, uint32_t mode, struct inode **out);
/* An inode with a new number, which no directory holds yet. */
MUST_CHECK int tmpfs_node_new(struct tmpfs *tmpfs, const struct inode_creation *creation, struct inode **out);
/* Sets the size and the blocks of a regular file from its content. */
void tmpfs_node_update_size(struct tmpfs_node *node);

void tmpfs_node_release(struct inode *inode);
int tmpfs_node_refresh(struct inode *inode);
int tmpfs_node_set_attributes(struct inode *inode, const struct attribute_change *change);
int tmpfs_node_read_link(struct inode *inode, struct text *target);
int tmpfs_node_get_xattr(struct inode *inode, const char *name, struct text *value);
int tmpfs_node_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags);
int tmpfs_node_list_xattrs(struct inode *inode, struct text *names);

/* directory.c */

extern const struct file_operations tmpfs_directory_operations;

/* Borrowed, or NULL. */
struct inode *tmpfs_directory_find(struct inode *directory, const char *name);
/* Adds a name that is not there, and leaves link counts and times alone. */
MUST_CHECK int tmpfs_directory_add(struct inode *directory, const char *name, struct inode *inode);
bool tmpfs_directory_is_empty(struct inode *directory);
void tmpfs_directory_clear(struct inode *directory);
/* Returns whether the listing reached its end. */
bool tmpfs_directory_list(struct inode *directory, struct directory_sink *sink);
/* Updates the link counts and times after a name of `inode` has left the directory. */
void tmpfs_directory_note_removal(struct inode *directory, struct inode *inode);

int tmpfs_directory_lookup(struct inode *directory, struct lookup *lookup, struct inode **out);
int tmpfs_directory_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                           struct inode **out);
int tmpfs_directory_link(struct inode *directory, const char *name, struct inode *inode);
int tmpfs_directory_remove(struct inode *directory, const char *name, struct inode *inode);
int tmpfs_directory_rename(const struct renaming *renaming);

/* file.c. These leave file->data to the caller. */

extern const struct file_operations tmpfs_file_operations;
