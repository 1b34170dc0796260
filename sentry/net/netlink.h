/* Netlink sockets of the route protocol, through which the loopback interface is seen and set up. */
#pragma once

#include "abi/netlink.h"
#include "sentry/net/socket.h"

struct netlink_socket {
	struct socket socket;
	uint32_t port;   /* 0 until it is bound */
	uint64_t groups; /* bit 0 is group 1 */
	int32_t caps_acknowledgements;
	int32_t hides_overruns;
	int32_t wants_extended_errors; /* which we never have */
	LIST_ENTRY(netlink_socket) link;
};

extern const struct socket_operations netlink_operations;

/* A datagram from the kernel. `group` is 0 for a reply. Past the receive buffer it is lost, with ENOBUFS. */
void netlink_deliver(struct netlink_socket *receiver, struct bytes datagram, uint32_t group);
void netlink_broadcast(struct net_namespace *net, struct bytes datagram, uint32_t group);
