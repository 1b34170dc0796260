/*
 * A socket's channel to the network Gofer: see gofer/rpc/network.h. What is sent goes straight into the
 * channel, and what arrives is queued at the socket, as far as it has room. Frames are distrusted. Nothing
 * here blocks.
 */
#pragma once

#include "base/events.h"
#include "sentry/net/gofer_client.h"
#include "sentry/net/socket.h"

/*
 * A protocol's handler of every frame but FRAME_DATA; NULL is the channel's end. It may take the descriptor
 * that came with the frame, and may detach the relay.
 */
typedef void frame_handler(struct socket *socket, const struct frame *frame, struct host_fd *attached);

struct relay {
	struct host_watch watch; /* its descriptor is negative once the channel has ended */
	struct socket *socket;
	frame_handler *handle;
	uint64_t channel;
	uint32_t window_bytes;
	bool readable;
	bool writable;           /* as poll reports it */
	bool is_full;            /* a frame has found no room */
	uint64_t unprobed_bytes; /* sent since the channel was last known to have room */
	bool has_hung_up;
	bool owes_end;                         /* FRAME_END found no room */
	int32_t options[NETWORK_OPTION_COUNT]; /* of TCP: what the host's socket has */
	struct endpoint last_checked;          /* of UDP: where the Gofer is known to send */
};

/* Makes a request whose reply brings a channel, and attaches that. */
MUST_CHECK int relay_request(struct socket *socket, const struct network_request *request,
                             frame_handler *handle, struct network_reply *reply);
/* Takes over the descriptor. If it fails, or that is missing, the channel is aborted. */
MUST_CHECK int relay_attach(struct socket *socket, struct host_fd *end, uint64_t channel,
                            uint32_t window_bytes, frame_handler *handle);
/* Does nothing to a socket without a relay. */
void relay_detach(struct socket *socket, bool aborts);
/* For a channel that no socket has. */
void relay_abort(uint64_t channel);

/* Call it when the socket has made room. */
void relay_pull(struct socket *socket);
bool relay_is_crowded(const struct socket *socket);
/* If so, the next send takes something. If not, the socket is woken when it is. */
bool relay_is_writable(const struct socket *socket);

/* These fail with -EAGAIN until the socket is woken, or with -EPIPE if the Gofer takes no more. */
MUST_CHECK int relay_send_frame(struct socket *socket, const struct frame *frame);
MUST_CHECK long relay_send(struct socket *socket, struct io *io);
/* It follows the data, now or later. */
void relay_send_end(struct socket *socket);
