/* Scrubs the messages that a WebSocket server sends, across their frames. The frames are distrusted. */
#pragma once

#include "gofer/net/secret/scrubber.h"

/* A frame up to this size stays one frame. A larger one may be passed on in fragments, as it arrives. */
#define WEBSOCKET_WHOLE_FRAME_BYTES ((size_t)60 << 10)

/* Starts zeroed. */
struct websocket {
	uint64_t remaining_bytes; /* of the current data frame */
	bool frame_is_final;
	bool is_in_message;
	uint8_t next_opcode; /* of the next data frame that is passed on */
};

/*
 * Takes what it can from the start of `input`, appends frames to `out`, and returns how many bytes it used.
 * Fails with -EAGAIN if it needs more at once, and with -EBADMSG for a frame that is malformed, masked or
 * compressed.
 */
MUST_CHECK long websocket_pass(struct websocket *websocket, struct scrubber *scrubber, struct bytes input,
                               struct text *out);
