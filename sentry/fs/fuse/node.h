/* The inodes of a FUSE filesystem, as its server describes them. What it says is distrusted. */
#pragma once

#include "sentry/fs/fuse/connection.h"
#include "sentry/vfs/filesystem.h"

struct fuse_filesystem {
	struct filesystem filesystem;
	struct fuse_connection *connection;
	user_id user; /* who may use it, unless `allow_other` */
	group_id group;
	bool allow_other;
	bool default_permissions; /* the Sentry checks modes, and not the server */
	uint32_t max_read;
};

struct fuse_node {
	struct inode inode;
	struct fuse_connection *connection; /* counted */
	uint64_t id;
	uint64_t generation;
	uint64_t lookups; /* how often the server has named it, which it is told when it may forget it */
	int64_t attributes_expiry_ns;
	bool indexed;
	RB_ENTRY(fuse_node) link;
	/* What LX_FUSE_CREATE opened, until the VFS's open takes it. */
	bool has_created;
	struct lx_fuse_open_out created;
};

extern const struct inode_operations fuse_inode_operations;

static inline struct fuse_node *fuse_node_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct fuse_node, inode);
}

static inline struct fuse_filesystem *fuse_filesystem_of(const struct inode *inode)
{
	return CONTAINER_OF(inode->filesystem, struct fuse_filesystem, filesystem);
}

/* When something that the server calls valid for this long stops being so. */
int64_t fuse_expiry_ns(uint64_t seconds, uint32_t nanoseconds);

/* Borrowed, or NULL. */
struct fuse_node *fuse_node_find(struct fuse_connection *connection, uint64_t id);
MUST_CHECK int fuse_node_new(struct fuse_filesystem *filesystem, uint64_t id, uint32_t mode,
                             struct inode **out);
/* The inode that a reply names, which must be of `type` unless that is 0. */
MUST_CHECK int fuse_node_from_entry(struct inode *directory, const struct lx_fuse_entry_out *entry,
                                    uint32_t type, struct inode **out);
/* Fails with -EIO if they cannot be this inode's. */
MUST_CHECK int fuse_node_store(struct fuse_node *node, const struct lx_fuse_attr *attributes,
                               int64_t expiry_ns);
void fuse_node_release(struct inode *inode);

/* fuse_call about this inode, for what a server need not implement: it is asked until it has said -ENOSYS. */
MUST_CHECK long fuse_call_optional(struct inode *inode, struct fuse_message message, void *reply,
                                   size_t capacity);

/* The inode operations, by the file that has them. */

/* attributes.c */
/* A server can stall whoever uses its files, so only those who chose it may. */
bool fuse_admits(const struct fuse_filesystem *filesystem, const struct cred *cred);
MUST_CHECK int fuse_refresh(struct inode *inode);
MUST_CHECK int fuse_permission(struct inode *inode, const struct cred *cred, uint32_t access);
MUST_CHECK int fuse_set_attributes(struct inode *inode, const struct attribute_change *change);
MUST_CHECK int fuse_read_link(struct inode *inode, struct text *target);
MUST_CHECK int fuse_get_xattr(struct inode *inode, const char *name, struct text *value);
MUST_CHECK int fuse_set_xattr(struct inode *inode, const char *name, const struct bytes *value,
                              uint32_t flags);
MUST_CHECK int fuse_list_xattrs(struct inode *inode, struct text *names);

/* names.c */
MUST_CHECK int fuse_lookup(struct inode *directory, struct lookup *lookup, struct inode **out);
bool fuse_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached);
MUST_CHECK int fuse_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                           struct inode **out);
MUST_CHECK int fuse_link(struct inode *directory, const char *name, struct inode *inode);
MUST_CHECK int fuse_remove(struct inode *directory, const char *name, struct inode *inode);
MUST_CHECK int fuse_rename(const struct renaming *renaming);

/* file.c */
MUST_CHECK int fuse_open(struct inode *inode, struct file *file);
/* False unless it is a regular file of a FUSE filesystem. */
bool fuse_file_handle(const struct file *file, uint64_t *out);
/* Tells the server that a handle is closed. Does not block. */
void fuse_handle_release(struct fuse_node *node, uint64_t handle, uint32_t open_flags);
