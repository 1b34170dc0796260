#include "sentry/fs/host/memory_device.h"

#include <sys/sysmacros.h>

#include "base/containers.h"

#define MEMORY_DEVICE_MAJOR 1

const char *memory_device_path(const struct stat *status)
{
	static const char *const paths_by_minor[] = {[3] = "/dev/null",
	                                             [5] = "/dev/zero",
	                                             [7] = "/dev/full",
	                                             [8] = "/dev/random",
	                                             [9] = "/dev/urandom"};

	if (!S_ISCHR(status->st_mode) || major(status->st_rdev) != MEMORY_DEVICE_MAJOR)
		return NULL;
	return minor(status->st_rdev) < ARRAY_SIZE(paths_by_minor) ? paths_by_minor[minor(status->st_rdev)]
	                                                           : NULL;
}
