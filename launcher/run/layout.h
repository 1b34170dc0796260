/* What `sentry run` mounts where, and where the command starts. */
#pragma once

#include "launcher/run/account.h"
#include "launcher/run/options.h"

/* `wanted` if an empty folder can go there without hiding the system, and otherwise one under /home. */
const char *layout_choose_home(struct string_pool *pool, const char *wanted, struct account user);

/*
 * Sets the draft's current folder and its workspace: what is shared writable, or would be but for the policy,
 * which must not be able to vouch for itself.
 */
void layout_find_workspace(const struct run_settings *settings, struct draft *draft);

/* Each explains a failure on stderr. */

/* Sets the draft's rootfs. */
MUST_CHECK int layout_find_root(const struct run_settings *settings, struct draft *draft);
/* Fills in the mounts and the working folder. The user's home is from layout_choose_home. */
MUST_CHECK int layout_build(const struct run_settings *settings, struct account user, struct draft *draft);
