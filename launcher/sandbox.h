/* Running one sandbox, from its description to its end. Whatever the Sentry says is distrusted. */
#pragma once

#include "sentry/boot/control.h"
#include "sentry/boot/description.h"

struct sandbox_outcome {
	int status; /* to exit with */
	bool failed_to_boot;
	struct control_message failure; /* why, for the front end to explain */
	bool was_stopped;               /* by sandbox_stop */
	bool has_timed_out;             /* only of sandbox_attach, which leaves it unexplained */
	bool sandbox_has_ended;         /* beneath a process of sandbox_attach, which counts as killed */
};

/* How this process stands in for one inside. All zeros is as `sentry run` does. */
struct attach_options {
	/*
	 * For a container engine: every signal that can be caught is passed on, and this process never stops.
	 */
	bool is_for_engine;
	bool has_log;
	int log; /* borrowed: where the Sentry and the Gofers write their lines, in place of stderr */
	/*
	 * Called once, unless the process fails to boot: when it waits for REQUEST_START if it was asked to,
	 * and otherwise when its program has been executed. stdin and stdout are /dev/null by then. Nothing
	 * is served while it runs. A failure, which it explains, kills the process. May be NULL.
	 */
	int (*ready)(void *context);
	/*
	 * Called just before that, for a container that has a nursery, with the ids of
	 * platform_nursery_processes. They are distrusted, and there are none on a platform without
	 * nurseries. May be NULL.
	 */
	int (*place)(void *context, const int32_t *ids, unsigned count);
	void *context;
};

/*
 * Completes the description, and gives the sandbox this process's stdio and signals. The sandbox ends with
 * its first process, or with this one. No process of it is left on return. Explains a failure on stderr.
 */
MUST_CHECK int sandbox_run(struct description *description, struct sandbox_outcome *out);

/*
 * The same, while it serves launcher/client.h on `listener`, which is borrowed, and may be negative. If the
 * description has no arguments, the sandbox runs until it is stopped. Descriptors of the caller's own, such
 * as `listener`, must lie above those that the process is to get.
 */
MUST_CHECK int sandbox_serve(struct description *description, int listener,
                             const struct attach_options *options, struct sandbox_outcome *out);
