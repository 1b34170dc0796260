/*
 * The caller's stdin, stdout, stderr and any further descriptors, made safe to give to the Sentry. The
 * caller's status flags are never changed. The Sentry gets the caller's own descriptor only of a regular file
 * or a memory device. Of a pipe it gets a non-blocking one; of a terminal, one that can only write; of a
 * socket, none.
 */
#pragma once

#include "base/host.h"
#include "launcher/stdio/pump.h"
#include "launcher/stdio/terminal.h"
#include "sentry/boot/description.h"

/* Of streams that are the same host file, only the first has anything here. */
struct stream {
	struct host_fd for_sentry;
	struct host_fd input; /* what relayed reads come from */
	bool notifies;        /* the Sentry wants to hear of input */
	struct pump pump;
};

struct streams {
	struct stream each[PROCESS_MAX_STREAMS];
	uint32_t count;
	struct terminal terminal; /* the first that any stream is open on */
	struct host_fd null;
	int log; /* borrowed: where the Sentry and the Gofer write their lines */
};

/*
 * Puts /dev/null in the place of a closed stdin, stdout or stderr, so that nothing opened later lands there.
 */
void streams_fill_closed(void);

/* Holds nothing, and can be cleaned up. */
struct streams streams_empty(void);
/*
 * Takes the first `count` descriptors. One that closes on exec is the launcher's own, and counts as closed.
 * Explains a failure on stderr.
 */
MUST_CHECK int streams_prepare(struct streams *streams, struct stream_description descriptions[],
                               uint32_t count);
/* Once the Sentry has started: lets go of what it holds, so that other ends see it close them. */
void streams_hand_over(struct streams *streams);
/* Once the sandbox has ended: waits for pending output, and restores the terminal. */
void streams_cleanup(struct streams *streams);
