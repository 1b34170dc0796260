/* From a description to a running command. */
#pragma once

#include "sentry/boot/description.h"

/*
 * Sets up the kernel, and queues the first attachment, which builds the mounts and starts the command. Called
 * between platform_start and platform_serve. The description must last for good. A failure ends the sandbox.
 */
void boot(const struct description *description);
