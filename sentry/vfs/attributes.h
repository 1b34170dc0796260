/* Reading and changing what an inode says of itself, with every check that Linux makes. All may block. */
#pragma once

#include "sentry/vfs/file.h"

/* Ids are as the task sees them. */
MUST_CHECK int path_stat(struct task *task, const struct path *path, struct lx_stat *out);
MUST_CHECK int path_statx(struct task *task, const struct path *path, uint32_t wanted, struct lx_statx *out);
MUST_CHECK int path_statfs(const struct path *path, struct lx_statfs *out);
MUST_CHECK int filesystem_statfs(struct filesystem *filesystem, struct lx_statfs *out);
/* -EINVAL unless it is a symlink. */
MUST_CHECK int path_read_link(const struct path *path, struct text *target);

/* Updates the access time, as far as the mount's flags ask for that. */
void path_accessed(const struct path *path);

MUST_CHECK int path_change_mode(struct task *task, const struct path *path, uint32_t mode);
/* Ids are as the task passed them in; -1 leaves one as it is. */
MUST_CHECK int path_change_owner(struct task *task, const struct path *path, uint32_t user, uint32_t group);
/* The access time, then the modify time. Nanoseconds may be LX_UTIME_NOW or LX_UTIME_OMIT. */
MUST_CHECK int path_change_times(struct task *task, const struct path *path,
                                 const struct lx_timespec times[2]);

/* truncate(2) */
MUST_CHECK int path_truncate(struct task *task, const struct path *path, int64_t size);
/* Of a regular file, for a caller that has checked the right to write. */
MUST_CHECK int file_truncate(struct task *task, struct file *file, int64_t size);

/* -EFBIG, with SIGXFSZ, past the task's RLIMIT_FSIZE. */
MUST_CHECK int file_size_check_limit(struct task *task, int64_t size);
/* Before a file's contents change: takes away its set-id bits, unless the task may keep them. */
MUST_CHECK int file_drop_privileges(struct task *task, struct file *file);
