/* Replacing the program of the calling task. */
#pragma once

#include "sentry/kernel/task.h"

/*
 * Blocks. execve with arguments in the Sentry's memory; both arrays end in NULL, and PATH is not searched.
 * On failure the task is as it was, so another path can be tried.
 */
MUST_CHECK int task_execute(struct task *task, const char *path, const char *const *arguments,
                            const char *const *environment);

struct program;

/* Blocks. Loads an opened program, and commits the task to it. A failure leaves it as it was, or killed. */
MUST_CHECK int task_execute_program(struct task *task, const struct program *program);
