/* What the two halves of TCP share: tcp.c, within the sandbox, and tcp_outside.c. Nothing here blocks. */
#pragma once

#include "sentry/net/inet.h"

struct tcp_socket {
	struct inet_socket inet;
	bool has_fin; /* the peer will send no more */
	bool was_reset;
	bool unreported; /* connect has yet to tell how its attempt ended */

	struct packet *corked; /* held back by MSG_MORE or TCP_CORK */
	struct timer cork_timer;

	/* One that finds the backlog full waits its turn, where TCP would repeat its SYN. */
	struct tcp_socket *awaited_listener;
	TAILQ_ENTRY(tcp_socket) caller_link;
	TAILQ_HEAD(, tcp_socket) callers;
};

static inline struct tcp_socket *tcp_of(const struct socket *socket)
{
	return (struct tcp_socket *)socket;
}

void tcp_receive_fin(struct socket *socket);
/* `error` is what an established connection reports. */
void tcp_receive_reset(struct socket *socket, int error);
void tcp_fail_attempt(struct socket *socket, int error);

/* For a socket that has its addresses, and has found no listener inside. */
MUST_CHECK int tcp_outside_connect(struct socket *socket, const struct route *route);
/* Does nothing unless something outside leads to the socket's port. */
MUST_CHECK int tcp_outside_listen(struct socket *socket);
MUST_CHECK long tcp_outside_send(struct socket *socket, struct message *message);
