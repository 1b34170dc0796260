/* Mounts and mount namespaces. Nothing here blocks or checks a capability. */
#pragma once

#include "abi/mount.h"
#include "sentry/namespace/namespace.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/path.h"

/* Linux's fs.mount-max, for each namespace. */
#define MOUNT_MAX_COUNT 100000

/* What an unmount has found out about a mount. */
enum mount_fate {
	FATE_NONE,
	FATE_DOOMED,      /* it is in the tree that goes */
	FATE_SURVEYED,    /* the same, and its counterparts have been listed */
	FATE_COUNTERPART, /* it goes too, unless something in it must stay */
	FATE_HELD,        /* a counterpart in which something must */
};

struct mount {
	uint32_t references; /* being attached holds one */
	uint32_t id;
	uint32_t flags; /* LX_MS_RDONLY, NOSUID, NODEV, NOEXEC, NOSYMFOLLOW, NOATIME, NODIRATIME, RELATIME */
	uint32_t locked_flags; /* those that a less privileged namespace may not clear */
	bool locked;           /* to its parent, so that what it hides stays hidden */
	bool unbindable;
	bool expiring;
	uint32_t writers;
	char *source;
	struct filesystem *filesystem; /* NULL for the mount of files without a name */
	struct dentry *root;
	struct mount_namespace *namespace; /* NULL once detached; not counted */
	struct mount *parent;              /* NULL for the root of a tree; not counted */
	struct dentry *mountpoint;
	struct peer_group *peers;  /* of a shared mount */
	struct peer_group *master; /* of a slave */
	TAILQ_HEAD(, mount) children;
	TAILQ_ENTRY(mount) sibling_link;
	LIST_ENTRY(mount) peer_link;
	LIST_ENTRY(mount) slave_link;
	RB_ENTRY(mount) mountpoint_link;
	RB_ENTRY(mount) id_link;

	/* Scratch space, each for the length of one operation. */
	struct mount *copy;
	struct mount *next_doomed;
	struct mount *next_receiver;
	struct mount *received;
	struct mount *next_counterpart;
	enum mount_fate fate;
	bool is_receiver;
	bool is_listed;
	size_t listed_at; /* where its path lies in the table that is being printed */
	size_t listed_length;
};

struct mount_namespace {
	struct namespace namespace;
	struct mount *root;
	RB_HEAD(mount_id_tree, mount) by_id;
	uint32_t mount_count;
	uint32_t pending_count; /* scratch: mounts that are about to be attached */
};

struct mount *mount_ref(struct mount *mount);
void mount_unref(struct mount *mount);
DEFINE_OWNED(mount, mount_unref)

/* `source` is the first column of /proc/mounts. */
MUST_CHECK int mount_namespace_new(struct user_namespace *owner, struct filesystem *root, const char *source,
                                   uint32_t flags, struct mount_namespace **out);
/* Moves `context`, which may be NULL, to the same places in the copy. */
MUST_CHECK int mount_namespace_copy(struct user_namespace *owner, struct mount_namespace *original,
                                    struct fs_context *context, struct mount_namespace **out);
/* The topmost directory at "/", as new references. */
struct path mount_namespace_root(struct mount_namespace *namespace);
/* For setns: makes that the root and working directory of `context`. */
void mount_namespace_enter(struct mount_namespace *namespace, struct fs_context *context);

/*
 * Keeps the workload, whatever its capabilities, from unmounting what is mounted now, from lifting its
 * restrictions, and from moving or removing the names that lead to it. For the end of start-up.
 */
void mount_namespace_lock(struct mount_namespace *namespace);

/* Mounts on top of `target`; -ENOTDIR unless both are directories, or neither. Takes its own references. */
MUST_CHECK int mount_filesystem(struct filesystem *filesystem, const char *source, uint32_t flags,
                                const struct path *target);
/* Shows `source` at `target` too, with the flags of its mount and `added_flags`. */
MUST_CHECK int mount_bind(const struct path *source, const struct path *target, bool recursive,
                          uint32_t added_flags);

/* The changes below are to the mount whose root `target` is; anything else gives -EINVAL. */
MUST_CHECK int mount_move(const struct path *source, const struct path *target);
MUST_CHECK int mount_set_flags(const struct path *target, uint32_t flags);
/* `type` is one of LX_MS_SHARED, LX_MS_SLAVE, LX_MS_PRIVATE and LX_MS_UNBINDABLE. */
MUST_CHECK int mount_set_propagation(const struct path *target, uint32_t type, bool recursive);
/* `flags` are umount2's. The caller holds one reference to the mount. */
MUST_CHECK int mount_remove(const struct path *target, uint32_t flags);
/* pivot_root, for a task whose root is `root`. */
MUST_CHECK int mount_pivot(const struct path *root, const struct path *new_root, const struct path *put_old);

/* The mount after `mount` in the tree below `top`, parents first; or NULL. */
struct mount *mount_next(struct mount *mount, const struct mount *top);
#define MOUNT_FOR_EACH(mount, top) for ((mount) = (top); (mount); (mount) = mount_next(mount, top))

/* The id of statmount and listmount, which never looks like the short one. */
static inline uint64_t mount_unique_id(const struct mount *mount)
{
	return LX_MNT_UNIQUE_ID_OFFSET + mount->id;
}

static inline struct path mount_root_path(struct mount *mount)
{
	return (struct path){mount, mount->root};
}

/* Moves `path` to the root of the topmost mount on it, if there is one. */
void mount_descend(struct path *path);
/* Whether something in the namespace is mounted on the name, or the name is pinned. */
bool mount_covers(const struct mount_namespace *namespace, const struct dentry *dentry);
/* For a name that is deleted: detaches what other namespaces have mounted on it. */
void mount_detach_all_on(struct dentry *dentry);

bool mount_is_read_only(const struct mount *mount);
/* Whether exec honours set-id bits there. */
bool mount_allows_set_id(const struct task *task, const struct mount *mount);

/* Sets `is_listed` of each mount to whether its root lies at or below `root`, in one pass. */
void mount_mark_visible(struct mount_namespace *namespace, const struct path *root);
/* The text of /proc/PID/mounts and /proc/PID/mountinfo: what lies at or below `root`. */
void mount_print_mounts(struct text *out, struct mount_namespace *namespace, const struct path *root);
void mount_print_mountinfo(struct text *out, struct mount_namespace *namespace, const struct path *root);
/* Where the mount's root lies in its filesystem. */
void mount_print_root(struct text *out, const struct mount *mount);
