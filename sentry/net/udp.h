/* What the two halves of UDP share: udp.c, within the sandbox, and udp_outside.c. Nothing here blocks. */
#pragma once

#include "sentry/net/inet.h"

/* Takes over the packet, and drops it if the socket has no room. */
void udp_deliver(struct socket *socket, const struct endpoint *from, struct packet *packet);
/* What an ICMP error about a datagram to `destination` would bring about. Takes over the packet. */
void udp_receive_error(struct socket *socket, const struct endpoint *destination, int error,
                       struct packet *packet);

/* Gives a remote route its source. */
MUST_CHECK int udp_outside_route(const struct inet_socket *inet, struct route *route);
/* For a datagram that has no receiver inside. -ECONNREFUSED if it has none outside either. */
MUST_CHECK int udp_outside_send(struct socket *socket, const struct route *route, struct bytes payload);
