/* A counter behind a descriptor. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct file;
struct task;

/* `flags` may have LX_EFD_SEMAPHORE and LX_O_NONBLOCK. */
MUST_CHECK int eventfd_new(struct task *task, uint32_t count, uint32_t flags, struct file **out);

bool file_is_eventfd(const struct file *file);
/* Adds one on the kernel's behalf. That never waits, and alone can bring the counter to overflow. */
void eventfd_signal(struct file *file);
