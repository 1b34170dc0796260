/*
 * --deny-exec: programs that exec refuses, by name. It is a guard rail and no wall, since a workload can copy
 * a program under another name. Paths are distrusted.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct file;
struct task;

/*
 * Keeps the globs. One with no slash is for a file's name; any other is for its path, and its * matches
 * slashes too.
 */
void denied_programs_set(const char *const *globs, uint32_t count);

/*
 * Fails with -EACCES, and reports it, if the path that was asked for matches, or that of the file which it
 * led to.
 */
MUST_CHECK int denied_programs_check(const struct task *task, const char *asked_path,
                                     const struct file *file);
