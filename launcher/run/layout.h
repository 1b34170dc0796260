/* What `sentry run` mounts where, and where the command starts. */
#pragma once

#include "launcher/run/account.h"
#include "launcher/run/options.h"

/* `wanted` if an empty folder can go there without hiding the system, and otherwise one under /home. */
const char *layout_choose_home(struct string_pool *pool, const char *wanted, struct account user);

/*
 * Sets the draft's current folder and its workspace. Only a flag makes the current folder count as read-only,
 * since a policy must not be able to vouch for itself.
 */
void layout_find_workspace(const struct run_settings *settings, struct draft *draft);

/*
 * The host path that a use of --ro, --rw or --overlay shares. NULL for another option, or if it is missing.
 */
const char *layout_shared_host_path(const struct draft *draft, const struct option_use *use);

/* Each explains a failure on stderr. */

/* Sets the draft's rootfs. */
MUST_CHECK int layout_find_root(const struct run_settings *settings, struct draft *draft);
/* Fills in the mounts and the working folder. The user's home is from layout_choose_home. */
MUST_CHECK int layout_build(const struct run_settings *settings, struct account user, struct draft *draft);
