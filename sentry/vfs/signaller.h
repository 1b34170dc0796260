/* The signals that a file sends to its owner: for O_ASYNC, urgent data, leases and F_NOTIFY. */
#pragma once

#include "sentry/vfs/file.h"

/* F_SETOWN_EX and F_GETOWN_EX */
MUST_CHECK int file_set_owner_exactly(struct task *task, struct file *file, struct lx_file_owner owner);
struct lx_file_owner file_get_owner_exactly(const struct task *task, const struct file *file);
/* Makes the task's process the owner, unless there is one. */
MUST_CHECK int file_set_default_owner(struct task *task, struct file *file);

/* F_SETSIG and F_GETSIG. 0 stands for a plain SIGIO. */
MUST_CHECK int file_set_signal(struct file *file, uint32_t number);
int file_get_signal(const struct file *file);

/* True for pipes, sockets, inotify instances and the devices that can make one wait, as on Linux. */
bool file_has_async(const struct file *file);
/* Turns O_ASYNC on or off. It stays off for other files. */
MUST_CHECK int file_set_async(struct task *task, struct file *file, int fd, bool enabled);

/* `reason` is one of LX_SIGIO_*. */
void file_signal_owner(struct file *file, int fd, int reason);

void file_signaller_free(struct file *file);
