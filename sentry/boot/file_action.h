/* Processes that run no program, but move one file's bytes, so that the sandbox needs no tool for it. */
#pragma once

#include "sentry/boot/process_description.h"

struct task;

/*
 * Blocks. Carries out an action other than ACTION_EXECUTE, with the rights and the streams of the task. Fails
 * with -EINVAL for anything but a regular file or a folder.
 */
MUST_CHECK int file_action_run(struct task *task, const struct process_description *process);
