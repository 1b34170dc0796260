/* A host UDP socket that serves both IP versions, and tells each datagram's local address. */
#pragma once

#include "gofer/rpc/network.h"

/* Returns the socket. `flags` are NETWORK_*. */
MUST_CHECK int udp_socket_new(const struct endpoint *local, uint32_t flags);

/* `source` may be the wildcard, to leave it to the host. */
MUST_CHECK int udp_socket_send(int socket, const struct ip_address *source, const struct endpoint *remote,
                               struct bytes payload);

/*
 * The next FRAME_DATAGRAM, or with `wants_error` the next FRAME_ERROR. The payload goes to `buffer`, of
 * FRAME_PAYLOAD_MAX_BYTES.
 */
MUST_CHECK int udp_socket_receive(int socket, bool wants_error, void *buffer, struct frame *out);
