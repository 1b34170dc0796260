/* The stdin, stdout, stderr and further descriptors of one caller, as files of the sandbox. */
#pragma once

#include "base/host.h"
#include "sentry/boot/process_description.h"
#include "sentry/fs/host/relay.h"
#include "sentry/tty/tty.h"

/* It must not move once it is opened. */
struct host_streams {
	const struct stream_description *descriptions;
	uint32_t count;
	struct host_fd descriptors[PROCESS_MAX_STREAMS]; /* until files take them over */
	struct relay *relay;                             /* counted */

	struct channel *channels[PROCESS_MAX_STREAMS]; /* those that are still open */
	struct tty *terminal;                          /* counted; NULL if no stream is one */
	struct filesystem *terminal_folder;            /* counted: the devpts that names it */
	uint32_t terminal_number;
};

/* Makes it hold nothing. */
void host_streams_init(struct host_streams *streams);

/* Opens the first descriptors of a task that has its /dev and /dev/pts. The files belong to its user. */
MUST_CHECK int host_streams_open(struct host_streams *streams, struct task *task);

/* For CONTROL_STREAM_READY. `number` is distrusted. */
void host_streams_notice(struct host_streams *streams, uint32_t number);

/*
 * Gives up the caller's pipes, sockets and terminal. Processes that still have them open carry on: they read
 * an end of file, and what they write is dropped. Regular files stay as they are.
 */
void host_streams_cut_off(struct host_streams *streams);
