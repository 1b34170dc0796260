/*
 * How the file Gofer's messages travel: by the baton for as long as the Sentry holds it, and else by the
 * socket.
 */
#pragma once

#include "gofer/rpc/baton.h"

struct channel {
	int socket;
	/* The baton's two descriptors, until the Sentry has been sent them. */
	struct host_fd listener;
	struct host_fd memory;
	bool uses_baton;
	struct baton_server baton;
};

/*
 * Before the Gofer is confined. If `memory` is then a descriptor, the Gofer's filter is to fill in
 * `listener`.
 */
struct channel channel_prepare(int socket);

MUST_CHECK int channel_greet(struct channel *channel, struct bytes greeting);
/* As message_receive, for GOFER_MAX_MESSAGE_BYTES. */
MUST_CHECK long channel_receive(struct channel *channel, void *buffer);
/* As message_send. */
MUST_CHECK int channel_reply(struct channel *channel, struct bytes reply, int fd);
