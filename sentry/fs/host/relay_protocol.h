/*
 * The calls by which the Sentry has the launcher act on a stream that it may not hold itself: a socket, or a
 * terminal. Each request gets one reply. The launcher distrusts requests.
 */
#pragma once

#include "abi/tty.h"
#include "base/bytes.h"

#define RELAY_MAX_DATA_BYTES 65536
#define RELAY_MAX_REQUEST_BYTES 64
#define RELAY_REPLY_HEADER_BYTES 4

/*
 * A call on the terminal from a job in the host's background stops the launcher, and with it the Sentry,
 * which is waiting. Once continued, the launcher forwards the signals that came meanwhile and replies -EINTR.
 */
enum relay_call {
	RELAY_READ, /* up to `argument` bytes, which are the reply's data; -EAGAIN if there are none */
	RELAY_POLL, /* the result is the poll events that hold for input */
	RELAY_COUNT_INPUT,
	/* The rest are for the terminal. */
	RELAY_COUNT_OUTPUT,
	RELAY_GET_SETTINGS,
	RELAY_SET_SETTINGS, /* `argument` is how far past TCSETS2 the ioctl lies */
	RELAY_GET_SIZE,
	RELAY_SET_SIZE,
	RELAY_FLUSH, /* `argument` is that of TCFLSH */
	RELAY_FLOW,  /* and of TCXONC */
	RELAY_DRAIN,
	RELAY_CALL_COUNT,
};

struct relay_request {
	enum relay_call call;
	uint8_t stream;
	bool notify; /* send one CONTROL_STREAM_READY as soon as the stream has input */
	uint32_t argument;
	struct lx_termios2 settings; /* only for RELAY_SET_SETTINGS */
	struct lx_winsize size;      /* only for RELAY_SET_SIZE */
};

/* u8 call | u8 stream | u8 notify | u32 argument | settings or size. A reply is i32 result | data. */
void relay_request_encode(const struct relay_request *request, struct writer *writer);
MUST_CHECK int relay_request_decode(struct bytes wire, struct relay_request *out);

void relay_settings_encode(const struct lx_termios2 *settings, struct writer *writer);
MUST_CHECK int relay_settings_decode(struct reader *reader, struct lx_termios2 *out);
void relay_size_encode(const struct lx_winsize *size, struct writer *writer);
MUST_CHECK int relay_size_decode(struct reader *reader, struct lx_winsize *out);
