/* /sys/fs/cgroup: the reader's limits and use, where runtimes look for them. Nothing in it can be written. */
#pragma once

#include "sentry/vfs/filesystem.h"

extern const struct filesystem_type cgroup_filesystem_type;
