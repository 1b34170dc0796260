/* Moving data between sockets: what the protocols share. Nothing here blocks. */
#pragma once

#include "sentry/net/socket.h"

/* Whether the peer's queue takes more. poll reports room only once it is half empty. */
bool stream_has_room(const struct socket *socket);
/* Queues what fits of the message at the peer, which must exist. */
MUST_CHECK long stream_send(struct socket *socket, struct message *message);
MUST_CHECK long stream_receive(struct socket *socket, struct message *message);
uint64_t stream_readable_bytes(const struct socket *socket);
/* Of any socket that listens or connects. */
uint32_t stream_poll(struct socket *socket);
void stream_link(struct socket *first, struct socket *second);

/* Takes over the packet. */
void datagram_deliver(struct socket *receiver, struct packet *packet);
/* Gives the message the first packet of a queue that has one, and drops it unless the message only peeks. */
MUST_CHECK long datagram_take(struct packet_queue *queue, const struct socket *socket,
                              struct message *message);
/* What a receive gives when nothing is queued. */
MUST_CHECK int datagram_nothing_queued(struct socket *socket, const struct message *message);
/* All but whether it is writable. */
uint32_t datagram_poll(const struct socket *socket);
