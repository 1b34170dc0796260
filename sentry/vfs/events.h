/*
 * Passes on what happened to a file: to the watchers of notify.h, and to those that fcntl(F_NOTIFY) set up.
 */
#pragma once

#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/notify.h"

/* `events` is enum notify_event. */
void event_on_file(struct dentry *dentry, uint32_t events);
void event_created(struct inode *directory, const char *name, struct inode *inode, bool is_link);
void event_removed(struct inode *directory, const char *name, struct inode *inode);
void event_renamed(const struct renaming *renaming);

/* fcntl(F_NOTIFY) */
MUST_CHECK int directory_signal_set(struct task *task, int fd, struct file *file, uint32_t mask);
/* When `table` closes a descriptor of `file`. */
void directory_signal_remove(struct file *file, const struct fd_table *table);
