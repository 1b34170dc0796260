/* Turning a freshly executed program into a confined Sentry. */
#pragma once

#include <stddef.h>

#include "platform/platform.h"

/*
 * Called once, by the only thread of a session leader, which stays behind as the warden: it answers the
 * Sentry's few questions about host processes, and ends them all once the Sentry has exited or the other end
 * of the socket `lifeline` has closed. It then exits as the Sentry did, with EXIT_OWN_FAILURE for a signal.
 *
 * The function returns in the Sentry: a child with the same descriptors, fully confined, holding the kernel
 * lock. A failure is fatal, with a line that says why.
 */
void platform_start(enum platform_kind kind, int lifeline);

/* Runs the fibers that have been woken, and from then on serves workloads, timers and host descriptors. */
_Noreturn void platform_serve(void);

/* Ends the sandbox. The warden exits with `status` once no stub is left. */
_Noreturn void platform_exit(int status);
