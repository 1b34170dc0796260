/* What `sentry run` mounts where, and where the command starts. */
#pragma once

#include "launcher/run/account.h"
#include "launcher/run/options.h"

/* `wanted` if an empty folder can go there without hiding the system, and otherwise one under /home. */
const char *layout_choose_home(struct string_pool *pool, const char *wanted, struct account user);

struct layout_request {
	const struct run_options *options;
	struct account caller;
	struct account user; /* with the home from layout_choose_home */
};

/* Fills in the mounts and the working folder. Explains a failure on stderr. */
MUST_CHECK int layout_build(struct string_pool *pool, const struct layout_request *request,
                            struct description *description);
