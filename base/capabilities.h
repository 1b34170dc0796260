/* This thread's capabilities on the host. Sets are of those below 32, which are all that we need. */
#pragma once

#include <linux/capability.h>
#include <stdint.h>

#include "base/error.h"

/* The effective ones; none if they cannot be read. */
uint32_t host_capabilities_held(void);

/* Gives up all others for good. */
MUST_CHECK int host_capabilities_keep(uint32_t wanted);
