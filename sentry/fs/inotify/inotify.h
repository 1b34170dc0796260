/*
 * inotify instances. Masks and watch numbers come from the workload, and every queue and count has a limit.
 */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/notify_state.h"

/* The tunables, which may be changed in place. */
struct inotify_limits *inotify_limits(void);

/* `flags` may have LX_O_NONBLOCK. Fails with -EMFILE past the user's limit. */
MUST_CHECK int inotify_new(struct task *task, uint32_t flags, struct file **out);
bool file_is_inotify(const struct file *file);

/* Both take an inotify file. The first returns the watch's number. */
MUST_CHECK int inotify_watch_add(struct file *file, struct inode *inode, uint32_t mask);
MUST_CHECK int inotify_watch_remove(struct file *file, int32_t number);
