/* /sys: the processors, the one memory node and the loopback interface. Nothing in it can be written. */
#pragma once

#include "sentry/vfs/filesystem.h"

MUST_CHECK int sys_new(struct filesystem **out);

extern const struct filesystem_type sys_filesystem_type;
