/*
 * The character devices that the Sentry has, and their names in /dev. No host device is behind any of them.
 */
#pragma once

#include "base/error.h"

struct task;

/*
 * Fills the task's /dev, an empty tmpfs: null, zero, full, random, urandom, tty, ptmx, fuse, the links fd,
 * stdin, stdout and stderr, and the empty folders pts, shm and mqueue. The task has every capability.
 */
MUST_CHECK int dev_populate(struct task *task);
