/*
 * AF_UNIX. A name leads to a socket of this sandbox: a host's socket file is inert unless --socket names it.
 */
#pragma once

#include "sentry/net/socket.h"

struct unix_socket {
	struct socket socket;
	struct socket_address name; /* only the family if it has none */
	struct socket_address peer_name;
	struct path bound_path;
	bool holds_abstract_name;
	RB_ENTRY(unix_socket) abstract_link;

	struct wait_queue room; /* woken when its queue or its backlog takes more; closed when it is */
	bool room_is_awaited;
	struct waiter peer_room; /* of a connected datagram socket: in its peer's `room` */
};

extern const struct socket_operations unix_stream_operations;
extern const struct socket_operations unix_sequenced_operations;
extern const struct socket_operations unix_datagram_operations;

static inline struct unix_socket *unix_of(const struct socket *socket)
{
	return (struct unix_socket *)socket;
}

/* Names, in unix_name.c. */

/* A path ends at its first NUL, which the result includes even if the workload left it out. */
MUST_CHECK int unix_parse_name(const struct socket_address *address, struct socket_address *out);
const char *unix_path_of(const struct socket_address *name);
bool unix_has_name(const struct socket *socket);
MUST_CHECK int unix_bind(struct task *task, struct socket *socket, const struct socket_address *address);
/* A socket that asks for credentials gets an abstract name before it first connects or sends. */
MUST_CHECK int unix_bind_if_needed(struct socket *socket);
void unix_unbind(struct socket *socket);
/*
 * The socket of the same type that has the name. May block; the result is good until the next blocking point.
 */
MUST_CHECK int unix_find(struct task *task, const struct socket *from, const struct socket_address *address,
                         struct socket **out);

/* For a name that has no socket inside, in unix_outside.c. May block. */
MUST_CHECK int unix_outside_connect(struct task *task, struct socket *socket,
                                    const struct socket_address *address);
