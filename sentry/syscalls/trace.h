/* --strace: one line on stderr for each syscall, with its arguments as the table types them. They are
 * distrusted. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct task;

/* Describes the call before it runs, since it may change or unmap what its arguments point to. */
void trace_begin(struct text *line, struct task *task, uint64_t number, const uint64_t arguments[6]);
void trace_end(const struct text *line, long result);
