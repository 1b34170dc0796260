/* Descriptors that name a process or a thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct file;
struct pid;
struct task;

/* `flags` is of LX_PIDFD_THREAD and LX_PIDFD_NONBLOCK. */
MUST_CHECK int pidfd_new(struct task *task, struct pid *pid, uint32_t flags, struct file **out);
/* Borrowed; NULL if the file is no pidfd. */
struct pid *pidfd_pid(const struct file *file);
