/* The notes of a core file: what a debugger needs beside the memory. A failure shows in text_status. */
#pragma once

#include "base/text.h"
#include "sentry/kernel/task.h"

/* Every task of the calling task's process, itself first. Those that are running show their last trap. */
void core_notes_append(struct text *notes, struct task *task, const struct lx_siginfo *cause);
