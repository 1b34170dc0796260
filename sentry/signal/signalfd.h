/* Descriptors from which a task reads its own pending signals. */
#pragma once

#include "abi/signal.h"
#include "base/error.h"

struct file;
struct task;

/* `flags` are status flags. */
MUST_CHECK int signalfd_new(struct task *task, lx_sigset wanted, uint32_t flags, struct file **out);
/* -EINVAL if the file is no signalfd. */
MUST_CHECK int signalfd_set_mask(struct file *file, lx_sigset wanted);
