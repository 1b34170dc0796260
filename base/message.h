/* One message, with at most one descriptor, over a SOCK_SEQPACKET socket. The peer is distrusted. */
#pragma once

#include "base/bytes.h"
#include "base/host.h"

/* Attaches `fd` unless it is negative. `flags` is 0 or MSG_DONTWAIT. Never raises SIGPIPE. */
MUST_CHECK int message_send(int socket, struct bytes message, int fd, int flags);

/*
 * Returns the message's length, -EPIPE once the peer has gone, or -EMSGSIZE if it did not fit. `fd` gets the
 * attached descriptor, -1 if there was none, or -EMFILE if there was no room for it. With a NULL `fd`,
 * anything attached is discarded.
 */
MUST_CHECK long message_receive(int socket, void *buffer, size_t capacity, struct host_fd *fd, int flags);
