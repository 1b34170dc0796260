/* /proc: the sandbox's own processes and kernel. What the workload writes to its files is distrusted. */
#pragma once

#include "sentry/vfs/filesystem.h"

struct pid_namespace;

/* Shows the processes of `namespace`, to which it takes a reference. */
MUST_CHECK int proc_new(struct pid_namespace *namespace, struct filesystem **out);

extern const struct filesystem_type proc_filesystem_type;
