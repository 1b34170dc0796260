/* The host's devices of which the Sentry has an equal, which stands in for a stream that is open on one. */
#pragma once

#include <sys/stat.h>

/* Such as "/dev/null"; NULL if the host's file is not one of them. */
const char *memory_device_path(const struct stat *status);
