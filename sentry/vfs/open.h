/* Opening files, and making names. For the VFS and its syscalls. */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/walk.h"

/* As openat2, whose checks of `how` are made here. */
MUST_CHECK int path_open_how(struct task *task, int directory_fd, const char *name,
                             const struct lx_open_how *how, struct file **out);
/* What the arguments of openat mean: it ignores what openat2 refuses. */
struct lx_open_how open_how_of(uint32_t flags, uint32_t mode);

/* A file whose operations are still to be set, and do nothing. */
MUST_CHECK int file_new(struct task *task, const struct path *path, uint32_t flags, struct file **out);
/* Counts a writable regular file among the writers of its inode and mount. Fails with -ETXTBSY. */
MUST_CHECK int file_hold_write(struct file *file);
/* Has the inode, or its driver, set them. Checks no permission. */
MUST_CHECK int file_open_inode(struct task *task, struct file *file, uint32_t flags);

/* Whether the task may add a name to the directory. */
MUST_CHECK int directory_check_addition(struct task *task, const struct path *directory);

/*
 * Reports a write to a read-only mount for the audit log, and returns -EROFS. `name`, in `path`, may be NULL.
 */
MUST_CHECK int path_refuse_write(const struct path *path, const char *name);
/* As path_permission, for a task that is about to act and does not only ask. */
MUST_CHECK int path_check_attempt(struct task *task, const struct path *path, uint32_t access);
/* Whether it may take `victim` out. */
MUST_CHECK int directory_check_removal(struct task *task, const struct path *directory,
                                       const struct inode *victim);
/* Checks, applies the umask and the owners, and creates. `name` is NULL for O_TMPFILE. */
MUST_CHECK int directory_create(struct task *task, const struct path *directory, const char *name,
                                const struct inode_creation *request, struct dentry **out);
