/*
 * The caller's terminal. It stays in the host's line discipline, and under the host's job control. These are
 * all the ioctls that a sandbox can have done to it.
 */
#pragma once

#include "base/host.h"
#include "launcher/stdio/pump.h"
#include "sentry/fs/host/relay_protocol.h"

struct terminal {
	struct host_fd fd; /* negative if there is no terminal */
	uint8_t stream;
	struct pump *pump; /* of its output */
	bool settings_changed;
	bool output_suspended;
	struct lx_termios2 original_settings;
};

/*
 * If this job is in the terminal's background, stops it with SIGTTIN or SIGTTOU, and fails with -EINTR once
 * it has been continued. Succeeds if the job cannot be stopped: the host then decides on the call itself.
 */
MUST_CHECK int terminal_require_foreground(const struct terminal *terminal, int stop_signal);

/* Serves one of the terminal's own calls. Returns its result. */
MUST_CHECK int terminal_serve(struct terminal *terminal, const struct relay_request *request,
                              struct writer *data);

/* Undoes a sandbox's TCOOFF. It comes before any last line on stderr, which would wait for ever. */
void terminal_resume_output(struct terminal *terminal);
/* Restores the settings, if the sandbox changed them. */
void terminal_cleanup(struct terminal *terminal);
