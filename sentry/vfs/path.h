/*
 * Places in the tree of mounts: finding, opening, making and printing them. Path strings are distrusted, but
 * already copied in. Every function that takes a string may block.
 */
#pragma once

#include "sentry/vfs/dentry.h"

struct task;

/* `OWNED(path) path = {0};` holds a reference to each member that is set. */
struct path {
	struct mount *mount;
	struct dentry *dentry;
};

struct path path_ref(const struct path *path);
/* Also zeroes it. */
void path_cleanup(struct path *path);
struct path path_take(struct path *path);
/* Replaces the references in `path` with new ones to `value`. */
void path_assign(struct path *path, const struct path *value);

static inline struct inode *path_inode(const struct path *path)
{
	return path->dentry->inode;
}

static inline bool path_equal(const struct path *a, const struct path *b)
{
	return a->mount == b->mount && a->dentry == b->dentry;
}

/* What CLONE_FS shares. */
struct fs_context {
	uint32_t references;
	uint32_t umask;
	struct path root;
	struct path working_directory;
	LIST_ENTRY(fs_context) link;
};

/* Starts with `root` as its working directory too. */
MUST_CHECK int fs_context_new(const struct path *root, uint32_t umask, struct fs_context **out);
MUST_CHECK int fs_context_copy(const struct fs_context *context, struct fs_context **out);
struct fs_context *fs_context_ref(struct fs_context *context);
void fs_context_unref(struct fs_context *context);
DEFINE_OWNED(fs_context, fs_context_unref)

/* As chdir: checks that it is a directory that the task may search. */
MUST_CHECK int path_change_directory(struct task *task, const struct path *path);
/* As chroot. */
MUST_CHECK int path_change_root(struct task *task, const struct path *path);

/* The low bits are openat2's LX_RESOLVE_*. */
enum walk_flag {
	WALK_FOLLOW = 1 << 8,      /* follow a symlink at the end */
	WALK_DIRECTORY = 1 << 9,   /* the result must be a directory */
	WALK_EMPTY = 1 << 10,      /* "" names `directory_fd` itself */
	WALK_UNMOUNTING = 1 << 11, /* does not count as a use of the mount, for MNT_EXPIRE */
};

/* The walk flags that LX_AT_SYMLINK_NOFOLLOW and LX_AT_EMPTY_PATH ask for. */
uint32_t walk_flags_of_at(uint32_t at_flags);

/* Copies in a path; -ENAMETOOLONG if it does not fit. */
MUST_CHECK int path_copy_in(struct task *task, char name[LX_PATH_MAX], guest_addr name_addr);

/* These use the task's `cred` and `fs`, and its `fds` unless `directory_fd` is LX_AT_FDCWD. */
MUST_CHECK int path_resolve(struct task *task, int directory_fd, const char *name, uint32_t walk_flags,
                            struct path *out);
MUST_CHECK int path_resolve_guest(struct task *task, int directory_fd, guest_addr name_addr,
                                  uint32_t walk_flags, struct path *out);

/* By LX_AT_* flags. With LX_AT_EMPTY_PATH a null address stands for "". */
MUST_CHECK int path_resolve_optional(struct task *task, int directory_fd, guest_addr name_addr,
                                     uint32_t at_flags, struct path *out);
/* Where an open file is. -EBADF for one opened with O_PATH. */
MUST_CHECK int path_of_fd(struct task *task, int fd, struct path *out);

/* As openat, but installs no descriptor. */
MUST_CHECK int path_open(struct task *task, int directory_fd, const char *name, uint32_t flags, uint32_t mode,
                         struct file **out);
/* Opens what was already found, with every check of open(2). */
MUST_CHECK int path_open_resolved(struct task *task, const struct path *path, uint32_t flags,
                                  struct file **out);
/*
 * For exec: a regular file that the task may execute, on a mount that allows it. It can be read and mapped.
 */
MUST_CHECK int path_open_executable(struct task *task, int directory_fd, const char *name,
                                    uint32_t walk_flags, struct file **out);

/*
 * mkdir, mknod, symlink, or a socket's bind. Of `creation` the caller sets `mode`, and `special_device` or
 * `target`; the umask and the owners are applied here. Checks no capability for a device. `out` may be NULL.
 */
MUST_CHECK int path_create(struct task *task, int directory_fd, const char *name,
                           const struct inode_creation *creation, struct path *out);
/* unlink, or rmdir with LX_AT_REMOVEDIR. */
MUST_CHECK int path_remove(struct task *task, int directory_fd, const char *name, uint32_t at_flags);
/* Gives `source` a further name. */
MUST_CHECK int path_link(struct task *task, const struct path *source, int directory_fd, const char *name);
MUST_CHECK int path_rename(struct task *task, int old_directory_fd, const char *old_name,
                           int new_directory_fd, const char *new_name, uint32_t flags);

/* inode_permission for the task, then -EROFS for writing to a file on a read-only mount. */
MUST_CHECK int path_permission(struct task *task, const struct path *path, uint32_t access);

/*
 * Appends the name as /proc shows it to someone whose root is `root`: "/a/b", "/a/b (deleted)", "pipe:[7]".
 * Returns false if it lies outside that root.
 */
bool path_print(struct text *out, const struct path *path, const struct path *root);
/* The same for a path in a mount, and never with " (deleted)". */
bool path_print_name(struct text *out, const struct path *path, const struct path *root);
/* True also if they are the same. */
bool path_is_below(const struct path *path, const struct path *root);
