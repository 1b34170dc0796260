/* Every operation of a filesystem whose server may answer anything. What reaches the workload is checked. */
#pragma once

#include "sentry/kernel/task.h"

/* Within `folder`, it looks for "folder", "regular" and "link", and makes "new", "made" and "symlink". */
void filesystem_tour(struct task *task, const char *folder);
