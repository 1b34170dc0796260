/*
 * The audit log of the one sandbox that this process launches. Without --audit, none of this does anything.
 */
#pragma once

#include "base/audit.h"

/*
 * The launcher's writer; never NULL. It is open once the options are finished. To let a Gofer write too, give
 * it `fd` and `run` if audit_is_on.
 */
struct audit_log *run_log(void);

/* Takes over a descriptor that appends to the log. */
void run_log_begin(int fd);

/*
 * Ends the log, unless it has ended. Call it once the sandbox's processes are reaped, so that their usage
 * counts.
 */
void run_log_exit(int status);
