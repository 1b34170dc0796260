/*
 * The launcher's end of an attachment (see sentry/boot/control.h). This process stands in for one inside the
 * sandbox: it lends that its stdio, passes signals on, and learns how it ends. The Sentry is distrusted.
 */
#pragma once

#include <poll.h>

#include "launcher/child.h"
#include "launcher/sandbox.h"
#include "launcher/stdio/streams.h"

enum stand_in_watch {
	STAND_IN_WATCH_SIGNALS,
	STAND_IN_WATCH_CONTROL,
	STAND_IN_WATCH_RELAY,
	STAND_IN_WATCH_FIRST_STREAM,
	STAND_IN_MAX_WATCHES = STAND_IN_WATCH_FIRST_STREAM + PROCESS_MAX_STREAMS,
};

struct stand_in {
	struct attach_options options;
	struct streams streams;
	struct host_fd signals;
	struct host_fd control; /* negative once it has closed, as is the next */
	struct host_fd relay;
	int32_t nursery[PLATFORM_NURSERY_MAX_PROCESSES];
	unsigned nursery_count;
	bool is_ready;
	bool knows_outcome;
	struct sandbox_outcome outcome;
};

/* Holds nothing, and can be cleaned up. It must not move once it is prepared. */
struct stand_in stand_in_empty(void);

/* The next four explain a failure on stderr. */

/* Takes this process's streams and signals, and describes the streams. */
MUST_CHECK int stand_in_prepare(struct stand_in *stand_in, struct process_description *process,
                                const struct attach_options *options);
/* Starts the file Gofer of the description's container. Returns the Sentry's end of its socket. */
MUST_CHECK int stand_in_start_gofer(struct stand_in *stand_in, const struct description *description,
                                    struct child *gofer);
/*
 * Returns the Sentry's end of a control socket, with the streams queued on it, and these two unless negative.
 */
MUST_CHECK int stand_in_offer(struct stand_in *stand_in, int description_file, int gofer_socket);
/* Acts on what poll has found. Fails if the Sentry breaks a protocol, or the `ready` option fails. */
MUST_CHECK int stand_in_serve(struct stand_in *stand_in, const struct pollfd *watches);

/* Returns how many it has filled. */
size_t stand_in_watch(const struct stand_in *stand_in, struct pollfd watches[STAND_IN_MAX_WATCHES]);

/* Closes the sockets, which kills the process if it still runs, and lets the terminal take output again. */
void stand_in_hang_up(struct stand_in *stand_in);
/* Also gives the signals back, waits for pending output, and restores the terminal. */
void stand_in_cleanup(struct stand_in *stand_in);
