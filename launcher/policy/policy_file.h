/*
 * A policy on the host. The workspace is the untrusted party, and must have no say in which policy is read.
 */
#pragma once

#include "launcher/options/uses.h"
#include "launcher/options/workspace.h"

/* `policy` is the use of --policy. Each explains a failure on stderr. */

/* Refuses a policy that lies in a writable part of the workspace, or is reached through a link there. */
MUST_CHECK int policy_file_check_place(const struct option_use *policy, const struct workspace *workspace);
/* Adds the policy's options to `uses`. `resolved` is set only for a regular file, and not for a pipe. */
MUST_CHECK int policy_file_read(const struct option_use *policy, struct option_uses *uses,
                                const char **resolved);
