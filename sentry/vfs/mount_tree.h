/* The parts that mount operations are made of: single mounts, trees of them, and their propagation. */
#pragma once

#include "sentry/vfs/mount.h"

#define MOUNT_RESTRICTIONS (LX_MS_RDONLY | LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC)

/* Mounts that pass mounts and unmounts to each other, and to their slaves. It lasts while it has a member. */
struct peer_group {
	uint32_t id;
	LIST_HEAD(, mount) members; /* they all have the same master */
	LIST_HEAD(, mount) slaves;
	struct mount *model; /* scratch: the tree that a member has received */
	/* Scratch: whether the unmounts of the survey with that number reach its members. */
	uint64_t survey;
	bool is_reached;
};

enum copy_flag {
	COPY_RECURSIVE = 1 << 0,
	COPY_UNBINDABLE = 1 << 1, /* do not leave such mounts out */
	COPY_AS_SLAVE = 1 << 2,   /* of a shared mount, instead of as its peer */
	COPY_LOCKED = 1 << 3,     /* for a less privileged namespace */
};

/* A mount that is in no tree and no namespace. */
MUST_CHECK int mount_new(struct filesystem *filesystem, struct dentry *root, const char *source,
                         uint32_t flags, struct mount **out);
/* Copies what shows at and below `source`. Leaves each original's `copy` pointing at its copy. */
MUST_CHECK int mount_copy_tree(const struct path *source, uint32_t copy_flags, struct mount **out);

/* The nearest mount with a higher, or a lower, short id; or NULL. */
struct mount *mount_after_id(struct mount_namespace *namespace, uint64_t id);
struct mount *mount_before_id(struct mount_namespace *namespace, uint64_t id);

/* The mount directly on `path`, or NULL. */
struct mount *mount_child_at(const struct path *path);
/* The mounts on a name, in all namespaces; then NULL. */
struct mount *mount_first_on(const struct dentry *dentry);
struct mount *mount_next_on(struct mount *mount);
/* Takes a reference. Nothing may be mounted directly on `target`. */
void mount_connect(struct mount *mount, const struct path *target);
/* Drops that reference, so the caller should hold one. */
void mount_disconnect(struct mount *mount);
void mount_tree_join(struct mount *top, struct mount_namespace *namespace);
/* Takes a tree out of its namespace, and apart: only locked mounts stay on their parents. */
void mount_tree_remove(struct mount *top, bool propagate);

MUST_CHECK int propagation_make_shared(struct mount *mount);
void propagation_make_slave(struct mount *mount);
void propagation_make_private(struct mount *mount);
void propagation_inherit(struct mount *copy, const struct mount *original, bool as_slave);

/*
 * Connects the tree at `target`, from wherever it was, and copies of it wherever mounts there propagate to.
 * Fails with -ENOSPC past MOUNT_MAX_COUNT.
 */
MUST_CHECK int propagation_attach(struct mount *tree, const struct path *target);
/*
 * Removes the counterparts of the mounts that are about to go, which `next_doomed` chains, unless they have
 * mounts of their own that stay.
 */
void propagation_detach(struct mount *doomed);
