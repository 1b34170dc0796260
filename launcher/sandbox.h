/* Running one sandbox, from its description to its end. Whatever the Sentry says is distrusted. */
#pragma once

#include "sentry/boot/control.h"
#include "sentry/boot/description.h"

struct sandbox_outcome {
	int status; /* to exit with */
	bool failed_to_boot;
	struct control_message failure; /* why, for the front end to explain */
};

/*
 * Completes the description, and gives the sandbox this process's stdio and signals. No process of it is left
 * on return. Explains a failure on stderr.
 */
MUST_CHECK int sandbox_run(struct description *description, struct sandbox_outcome *out);
