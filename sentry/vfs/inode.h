/*
 * Inodes, and the operations that a filesystem supplies for them.
 *
 * Before it calls an operation the VFS has checked permissions, read-only mounts, file types and, as far as
 * its cache knows, whether names exist; afterwards it updates the name cache and sends the events. A name is
 * NUL-terminated, at most LX_NAME_MAX long, holds no '/', and is never "", "." or "..". The filesystem keeps
 * `attributes` right: link counts, sizes and times, of the directories too.
 *
 * Operations speak of inodes only, so one filesystem can call another's. They may block, and the VFS holds no
 * lock: a filesystem that blocks, or that others change, makes its own checks. task_current() is the caller.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "abi/fs.h"
#include "base/bytes.h"
#include "base/containers.h"
#include "base/owned.h"
#include "base/text.h"
#include "sentry/security/cred.h"

struct file;
struct filesystem;
struct inode;
struct path;

struct inode_attributes {
	uint64_t number;
	uint32_t mode; /* type and permissions; the type never changes */
	uint32_t links;
	user_id user;
	group_id group;
	uint32_t special_device; /* LX_DEVICE() of a device node */
	int64_t size;
	int64_t blocks; /* of 512 bytes */
	struct lx_timespec access_time;
	struct lx_timespec modify_time;
	struct lx_timespec change_time;
	struct lx_timespec birth_time; /* zero if unknown */
};

enum attribute {
	ATTRIBUTE_MODE = 1 << 0,
	ATTRIBUTE_USER = 1 << 1,
	ATTRIBUTE_GROUP = 1 << 2,
	ATTRIBUTE_SIZE = 1 << 3,
	ATTRIBUTE_ACCESS_TIME = 1 << 4,
	ATTRIBUTE_MODIFY_TIME = 1 << 5,
	ATTRIBUTE_CHANGE_TIME = 1 << 6, /* only for inode_touch: every change implies it */
};

struct attribute_change {
	uint32_t mask; /* enum attribute; may be empty */
	uint32_t mode; /* permission bits only */
	user_id user;
	group_id group;
	int64_t size;                   /* implies a new modify time */
	struct lx_timespec access_time; /* nanoseconds may be LX_UTIME_NOW */
	struct lx_timespec modify_time;
	struct file *file; /* the open file that the change came through, or NULL */
};

/* A new inode. The umask and a set-group-id directory are already applied. */
struct inode_creation {
	uint32_t mode; /* with the type: regular, directory, symlink, FIFO, socket or device */
	user_id user;
	group_id group;
	uint32_t special_device;
	const char *target;  /* of a symlink */
	bool will_open;      /* `open` follows at once, and must succeed whatever the mode is */
	uint32_t open_flags; /* of that open */
};

/* One step of a path walk. */
struct lookup {
	const char *name;
	const char *rest; /* what follows in the path: "" or "/more/names", unchecked; a hint for batching */
	uint64_t stamp;   /* the filesystem's own: cached with the name; 0 after a create, link or rename */
};

struct renaming {
	struct inode *old_directory;
	const char *old_name;
	struct inode *moved;
	struct inode *new_directory;
	const char *new_name;
	struct inode
	        *replaced; /* or NULL; a directory that is not empty gives -ENOTEMPTY, unless exchanged */
	uint32_t flags;    /* LX_RENAME_NOREPLACE or LX_RENAME_EXCHANGE */
};

/* The same bits as access(2) takes. */
enum access {
	ACCESS_EXECUTE = 1,
	ACCESS_WRITE = 2,
	ACCESS_READ = 4,
};

/* Any may be NULL, and then fails as on Linux. An `out` inode is a new reference. */
struct inode_operations {
	/* The last reference is gone: free the inode. Must not block. */
	void (*release)(struct inode *inode);
	/* Brings `attributes` up to date, for stat and for the size. Path walks do not call it. */
	int (*refresh)(struct inode *inode);
	/* Replaces inode_permission_by_mode. */
	int (*permission)(struct inode *inode, const struct cred *cred, uint32_t access);
	int (*set_attributes)(struct inode *inode, const struct attribute_change *change);
	/*
	 * Of a regular file or directory: sets file->operations and file->data. On failure the file's
	 * `release` is not called. The VFS does O_TRUNC afterwards, by set_attributes.
	 */
	int (*open)(struct inode *inode, struct file *file);

	/* -ENOENT is a miss, and is cached with its stamp. One file must always give the same inode. */
	int (*lookup)(struct inode *directory, struct lookup *lookup, struct inode **out);
	/*
	 * Whether a cached name (a miss if `cached` is NULL) still holds; if not, `lookup` is called, and the
	 * cache below the name survives if that finds the same inode. NULL: only the VFS changes names.
	 */
	bool (*revalidate)(struct inode *directory, struct lookup *lookup, struct inode *cached);
	/* Optional. The stamp of this moment, with which a name about to be removed is cached as a miss. */
	uint64_t (*present_stamp)(struct inode *directory);
	/* `name` is NULL for O_TMPFILE, which gives -EOPNOTSUPP where it cannot be done. */
	int (*create)(struct inode *directory, const char *name, const struct inode_creation *creation,
	              struct inode **out);
	int (*link)(struct inode *directory, const char *name, struct inode *inode);
	/* unlink, or rmdir if `inode` is a directory (-ENOTEMPTY). */
	int (*remove)(struct inode *directory, const char *name, struct inode *inode);
	int (*rename)(const struct renaming *renaming);

	/* Appends a symlink's target. */
	int (*read_link)(struct inode *inode, struct text *target);
	/* Of a magic link, as in /proc/PID/fd: where it leads, as new references. */
	int (*follow_link)(struct inode *inode, struct path *out);

	/* Appends the value; -ENODATA if there is none. Names come with their prefix, such as "user.". */
	int (*get_xattr)(struct inode *inode, const char *name, struct text *value);
	/* Removes if `value` is NULL. `flags` are LX_XATTR_*. */
	int (*set_xattr)(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags);
	/* Appends each name with its NUL. */
	int (*list_xattrs)(struct inode *inode, struct text *names);

	/*
	 * The inode gained its first watcher, or lost its last: report outside changes by notify_outside.
	 * Must not block.
	 */
	int (*observe)(struct inode *inode, bool observed);
};

/* How processes meet at a file. Inodes that stand for one host file have these in common. */
struct inode_ties {
	struct inode_locks *locks;
	struct pipe *pipe;     /* of a FIFO, while it is open */
	struct socket *socket; /* the socket that is bound to it */
};

/* A filesystem embeds this in a struct of its own. */
struct inode {
	uint32_t references;
	struct filesystem *filesystem; /* not counted: every mount and open file keeps it alive */
	const struct inode_operations *operations;
	struct inode_attributes attributes;
	bool is_fleeting; /* it can go with no word to the name cache, which so keeps no unused name of it */

	/* What the rest of the kernel hangs on an inode. The filesystem leaves these alone. */
	int32_t writers; /* files open for writing; negative while it is being executed */
	uint32_t open_count;
	bool linkable;           /* made by O_TMPFILE without O_EXCL */
	struct dentry *dentry;   /* a directory's one place in the name cache, or NULL; not counted */
	uint64_t names_version;  /* of a directory: changes whenever the VFS changes a name in it */
	struct inode_ties *ties; /* its own, unless its filesystem gives it others as it is made */
	struct inode_ties own_ties;
	LIST_HEAD(, notify_mark) marks;
	LIST_HEAD(, directory_signal) directory_signals;
	bool awaits_release;
	struct inode *next_released;
};

/* Sets up a zeroed inode, with one reference. */
void inode_init(struct inode *inode, struct filesystem *filesystem,
                const struct inode_operations *operations);
struct inode *inode_ref(struct inode *inode);
/* A `release` that drops other inodes does not nest: they are released after it returns. */
void inode_unref(struct inode *inode);
DEFINE_OWNED(inode, inode_unref)

/* Sets the times among `attributes` (enum attribute) to now. */
void inode_touch(struct inode *inode, uint32_t attributes);
/* Sets the mode, owners, device and all times from `creation`, and the link count to 1, or 2. */
void inode_apply_creation(struct inode *inode, const struct inode_creation *creation);
/* Stores all of a change in `attributes`, and updates the times that it implies. */
void inode_apply_change(struct inode *inode, const struct attribute_change *change);

MUST_CHECK int inode_refresh(struct inode *inode);

/* `access` is enum access. Fails with -EACCES. */
MUST_CHECK int inode_permission(struct inode *inode, const struct cred *cred, uint32_t access);
MUST_CHECK int inode_permission_by_mode(const struct inode *inode, const struct cred *cred, uint32_t access);

/* For exec: keeps writers out. Fails with -ETXTBSY if there is one. */
MUST_CHECK int inode_deny_writers(struct inode *inode);
void inode_allow_writers(struct inode *inode);

static inline bool timespec_is_before(struct lx_timespec a, struct lx_timespec b)
{
	return a.seconds != b.seconds ? a.seconds < b.seconds : a.nanoseconds < b.nanoseconds;
}
