/* `sentry check --surface`: the host syscalls that each process may make, read from its compiled filter. */
#pragma once

#include "platform/platform.h"

/*
 * Takes the widest filter that the platform has, on any host and with any options. Returns the exit status.
 */
int surface_print(enum platform_kind platform, bool as_json);
