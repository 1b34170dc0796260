/*
 * The real kernel inside a fuzz target, for parsers that act on its state. It has no platform, so its tasks
 * have no memory and run no workload; and it has no Gofer, so nothing leads to the host's files or network.
 */
#pragma once

#include "sentry/kernel/task.h"
#include "sentry/vfs/filesystem.h"

typedef void small_kernel_program(struct task *task, void *argument);

/*
 * Runs `program` as root, in a new container with an empty tmpfs and a network of its own. Returns once all
 * its processes have ended. First checks that the kernel has not kept the memory of earlier runs.
 */
void small_kernel_run(small_kernel_program *program, void *argument);

/* Starts another process in the task's container. It first runs when the task blocks or ends. */
void small_kernel_spawn(struct task *task, small_kernel_program *program, void *argument);

/* Mounts the filesystem on a new folder. */
MUST_CHECK int small_kernel_mount(struct task *task, struct filesystem *filesystem, const char *folder);
