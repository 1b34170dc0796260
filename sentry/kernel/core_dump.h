/*
 * Core files. One is written only if RLIMIT_CORE allows it: as "core" in the working directory, with the
 * dying task's own rights. Private writable memory is dumped, and the first page of each executable file.
 */
#pragma once

#include "sentry/kernel/task.h"

/* Blocks. Kills the calling task's process with the signal in `cause`. */
void task_die_with_core(struct task *task, const struct lx_siginfo *cause);
