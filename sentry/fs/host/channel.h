/*
 * The bytes of a host stream that is not a regular file: a pipe, a socket or the terminal. Nothing is read
 * ahead, and nothing here waits for the other end.
 */
#pragma once

#include "base/events.h"
#include "sentry/fs/host/streams.h"
#include "sentry/vfs/io.h"

struct channel {
	struct host_streams *set; /* NULL once it is cut off: it then reads as ended, and swallows writes */
	uint8_t stream;
	bool reads_are_relayed;
	bool readable;
	bool writable;
	bool awaits_notice;      /* the launcher owes a CONTROL_STREAM_READY */
	struct host_watch watch; /* on the non-blocking descriptor; negative if there is none */
	/* Set by the owner. It gets LX_POLL* bits, and must not block. */
	void (*wake)(struct channel *channel, uint32_t events);
};

/* Takes over the descriptor of a stream, which is the first of those that are the same file. */
MUST_CHECK int channel_open(struct channel *channel, struct host_streams *set, uint8_t stream);
/* Gives the descriptor up, and cuts the channel off. May be repeated. */
void channel_close(struct channel *channel);

/* relay_call for its stream. */
MUST_CHECK int channel_call(struct channel *channel, struct relay_request request, struct bytes *data);

MUST_CHECK long channel_read(struct channel *channel, struct io *io);
MUST_CHECK long channel_write(struct channel *channel, struct io *io);
uint32_t channel_poll(struct channel *channel);
/* As FIONREAD. */
MUST_CHECK int channel_count_input(struct channel *channel);

/* For CONTROL_STREAM_READY. */
void channel_notice(struct channel *channel);
