/* What TCP and UDP share, on both IP versions. */
#pragma once

#include "sentry/net/socket.h"

#define IP_DEFAULT_HOP_LIMIT 64

struct inet_options {
	int32_t v6_only;
	int32_t free_bind;
	int32_t bind_without_port;
	int32_t no_delay;
	int32_t cork;

	/* These have a value for each version: [0] for IPv4, [1] for IPv6. */
	int32_t hop_limit[2];
	int32_t traffic_class[2];
	int32_t wants_destination[2];
	int32_t wants_hop_limit[2];
	int32_t wants_traffic_class[2];
	int32_t wants_errors[2];

	/* Kept, and of no consequence where no packet is split, delayed or lost. */
	int32_t mtu_discovery[2];
	int32_t multicast_hops[2];
	int32_t multicast_loop[2];
	int32_t dont_fragment;
	int32_t quick_ack;
	int32_t max_segment_bytes;
	int32_t keep_idle_seconds;
	int32_t keep_interval_seconds;
	int32_t keep_count;
	int32_t syn_count;
	int32_t fin_seconds;
	int32_t defer_accept_seconds;
	int32_t window_bytes;
	int32_t user_timeout_ms;
	int32_t fast_open_backlog;
	int32_t unsent_low_water_bytes;
};

struct inet_socket {
	struct socket socket;
	struct inet_options options;
	struct endpoint local;
	struct endpoint remote;
	bool address_was_chosen; /* by bind, so that it outlasts a connection; as does the next */
	bool port_was_chosen;

	struct port *port; /* NULL while it holds none */
	LIST_ENTRY(inet_socket) holder_link;
	bool is_receiver; /* inet_find_receiver finds it */
	LIST_ENTRY(inet_socket) receiver_link;
};

extern const struct socket_operations tcp_operations;
extern const struct socket_operations udp_operations;

/* NULL for a socket of another family. */
static inline struct inet_socket *inet_of(const struct socket *socket)
{
	return socket->family == LX_AF_INET || socket->family == LX_AF_INET6 ? (struct inet_socket *)socket
	                                                                     : NULL;
}

void inet_init(struct socket *socket);
MUST_CHECK int inet_bind(struct task *task, struct socket *socket, const struct socket_address *address);
struct socket_address inet_show(const struct socket *socket, const struct endpoint *endpoint);

/* Where a connection or a datagram goes, and from which of our addresses. */
struct route {
	struct ip_address source; /* of a remote route, the wildcard unless the socket has chosen one */
	struct endpoint destination;
	bool is_remote; /* the destination is none of the sandbox's own addresses */
};

MUST_CHECK int inet_route(const struct inet_socket *self, const struct socket_address *address,
                          struct route *out);
/* Whether SO_BINDTODEVICE lets in what the Gofer has received at that address; the wildcard if unknown. */
bool inet_device_takes(const struct socket *socket, const struct ip_address *destination);
/* Forgets the peer, and whatever was picked for it. */
void inet_disconnect(struct inet_socket *self);

/* The NETWORK_* flags with which the Gofer binds for it. */
uint32_t inet_network_flags(const struct inet_socket *self);
/* As inet_take_port, but in a container the port must be free in its namespace too. */
MUST_CHECK int inet_bind_port(struct inet_socket *self, uint16_t number);

enum lx_tcp_state tcp_state(const struct socket *socket);
/* Call it when an option of any socket has been set. */
void tcp_outside_update_options(struct socket *socket);
/* Binds a container's socket in its namespace too. */
MUST_CHECK int udp_outside_bind(struct inet_socket *inet);

/* Ports, in inet_port.c. */

/* Takes that port, or any free one for 0, at the socket's local address. */
MUST_CHECK int inet_take_port(struct inet_socket *self, uint16_t number);
/* Takes any port for a socket that has none. -EADDRNOTAVAIL if all are in use. */
MUST_CHECK int inet_ensure_port(struct inet_socket *self);
void inet_share_port(struct inet_socket *self, const struct inet_socket *listener);
void inet_release_port(struct inet_socket *self);
/* Fails with -EADDRINUSE if another holder of the port listens there. */
MUST_CHECK int inet_start_receiving(struct inet_socket *self);
void inet_stop_receiving(struct inet_socket *self);
/* The best match for what `from` sends to `to`, or NULL. */
struct inet_socket *inet_find_receiver(const struct socket *sender, const struct endpoint *from,
                                       const struct endpoint *to);

/* Options and control messages, in inet_options.c. */

struct inet_options inet_default_options(const struct net_namespace *net);
MUST_CHECK int inet_set_option(struct socket *socket, struct option *option);
MUST_CHECK int inet_get_option(struct socket *socket, struct option *option);
MUST_CHECK int inet_parse_control(const struct socket *socket, const struct lx_cmsghdr *header,
                                  struct bytes data, struct ip_details *details);
/* Tells the receiver of a datagram what it has asked to know. */
void inet_add_notes(const struct inet_socket *self, const struct ip_details *details,
                    struct message *message);
