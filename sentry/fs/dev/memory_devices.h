/* null, zero, full and random: the devices that have no state. */
#pragma once

#include "sentry/vfs/file.h"

/* What Linux reports once its generator is seeded, as the host's is before any sandbox starts. */
#define RANDOM_POOL_BITS 256

extern const struct file_operations null_device_operations;
extern const struct file_operations zero_device_operations;
extern const struct file_operations full_device_operations;
extern const struct file_operations random_device_operations;
extern const struct file_operations urandom_device_operations;
