/* The caller's stdin, stdout and stderr as files of the sandbox. */
#pragma once

#include "sentry/boot/description.h"
#include "sentry/tty/tty.h"

/*
 * Opens descriptors 0 to 2 of a task that has its /dev and /dev/pts. The files belong to its user. `terminal`
 * gets a reference, or NULL if no stream is one.
 */
MUST_CHECK int host_stdio_open(struct task *task, const struct stream_description streams[STDIO_COUNT],
                               struct tty **terminal);
