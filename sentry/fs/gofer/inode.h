/* The Sentry's record of a host file: which file it is, where it was last seen, and its attributes. */
#pragma once

#include "sentry/fs/gofer/client.h"
#include "sentry/vfs/filesystem.h"

#define NO_HANDLE UINT32_MAX

struct gofer_filesystem {
	struct filesystem filesystem;
	struct gofer_client *client;
	const struct gofer_root *root;
	RB_HEAD(identity_tree, gofer_inode) inodes; /* not counted */
	bool written;                               /* since the last sync */
};

/* What the workload has set, and the host must not or cannot be given. It lasts until the sandbox ends. */
struct private_attributes {
	bool in_force; /* then the inode holds a reference to itself, so that they are not evicted */
	bool has_user;
	bool has_group;
	user_id user;
	group_id group;
	uint32_t set_id_bits;
	struct lx_timespec change_time;
};

struct gofer_inode {
	struct inode inode;
	bool is_root; /* still while it is released, when its filesystem no longer names it */
	uint64_t host_device;
	uint64_t host_number;
	bool indexed; /* false once the file is known to be gone, and its number may be another's */
	RB_ENTRY(gofer_inode) identity_link;
	int64_t attributes_stamp;
	struct private_attributes inside;
	char *link_target;

	/* One of its names, by which a handle can be had again. NULL for a root, and if none is known. */
	struct gofer_inode *parent; /* counted */
	char *name;
	int64_t name_stamp;
	RB_ENTRY(gofer_inode) sibling_link;
	RB_HEAD(child_tree, gofer_inode) children;

	/* handle.c */
	uint32_t handle;
	uint32_t pins;
	bool pinned_as_nameless;
	TAILQ_ENTRY(gofer_inode) handle_link;

	/* file.c */
	struct descriptor *reader;
	struct descriptor *writer;
	uint32_t open_count;
	uint32_t writer_users;
	struct shadow *shadow; /* not counted; see shadow.h */
	TAILQ_ENTRY(gofer_inode) reader_link;

	/* listing.c */
	struct listing *listing;
	TAILQ_ENTRY(gofer_inode) listing_link;
	uint32_t unlisted_walks;

	/* coherence.c */
	int32_t watch;         /* the host's watch descriptor, or 0 */
	int64_t trusted_since; /* facts within it that are older are in doubt; 0 if changes go unreported */
	uint32_t unwatched_trips;
	bool expects_own_close;
	bool observed;
	struct gofer_inode *observed_parent; /* counted and pinned */
	RB_ENTRY(gofer_inode) watch_link;
};

extern const struct inode_operations gofer_inode_operations;

static inline struct gofer_inode *gofer_inode_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct gofer_inode, inode);
}

static inline struct gofer_filesystem *gofer_filesystem_of(const struct gofer_inode *node)
{
	return CONTAINER_OF(node->inode.filesystem, struct gofer_filesystem, filesystem);
}

static inline struct gofer_client *gofer_client_of(const struct gofer_inode *node)
{
	return gofer_filesystem_of(node)->client;
}

static inline bool gofer_inode_is_public(const struct gofer_inode *node)
{
	return gofer_filesystem_of(node)->root->access == GOFER_PUBLIC;
}

static inline bool gofer_inode_is_root(const struct gofer_inode *node)
{
	return node->is_root;
}

static inline bool gofer_inode_is_directory(const struct gofer_inode *node)
{
	return S_ISDIR(node->inode.attributes.mode);
}

static inline struct gofer_inode *gofer_inode_ref(struct gofer_inode *node)
{
	return gofer_inode_of(inode_ref(&node->inode));
}

static inline void gofer_inode_unref(struct gofer_inode *node)
{
	inode_unref(&node->inode);
}

DEFINE_OWNED(gofer_inode, gofer_inode_unref)

/* The inode number that the workload sees, which is the same from run to run. */
uint64_t gofer_inode_number(const struct gofer_filesystem *filesystem, const struct gofer_attributes *host);
bool gofer_inode_is(const struct gofer_inode *node, const struct gofer_attributes *host);
/* The record of this file, borrowed, or NULL. */
struct gofer_inode *gofer_inode_find(struct gofer_filesystem *filesystem,
                                     const struct gofer_attributes *host);
/* The record after `node`, or the first for NULL, as a new reference; or NULL. */
struct gofer_inode *gofer_inode_next(struct gofer_filesystem *filesystem, struct gofer_inode *node);
/* Finds or makes the record, and stores the attributes as they were at `stamp`. */
MUST_CHECK int gofer_inode_get(struct gofer_filesystem *filesystem, const struct gofer_attributes *host,
                               int64_t stamp, struct gofer_inode **out);
/* The file has no name left. May drop the last reference but the caller's. */
void gofer_inode_retire(struct gofer_inode *node);
void gofer_inode_release(struct inode *inode);

/* What was last seen under this name, borrowed, or NULL. */
struct gofer_inode *gofer_child_find(struct gofer_inode *directory, const char *name);
/* Notes that the name led to `node` at `stamp`. Fails with -ELOOP for a root. */
MUST_CHECK int gofer_inode_place(struct gofer_inode *node, struct gofer_inode *directory, const char *name,
                                 int64_t stamp);
/* Notes that the name does not lead where it did. */
void gofer_child_forget(struct gofer_inode *directory, const char *name);
