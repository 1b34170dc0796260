/* The launcher's end of sentry/fs/host/relay_protocol.h. Requests are distrusted. */
#pragma once

#include "launcher/stdio/streams.h"

struct relay_reply {
	int32_t result;
	size_t length; /* of the wire form */
	uint8_t wire[RELAY_REPLY_HEADER_BYTES + RELAY_MAX_DATA_BYTES];
};

/* Carries out one request. Fails only if it is malformed. */
MUST_CHECK int relay_serve(struct streams *streams, struct bytes request, struct relay_reply *reply);
