/* The host's sockets, as the Gofer makes and queries them. None of them ever waits. */
#pragma once

#include "gofer/net/rules/socket_address.h"

/* Returns a socket of `type` for addresses of that family. */
MUST_CHECK int host_socket_new(int family, int type);
/* The same, bound as the NETWORK_* `flags` say. On a host without IPv6, :: stands for 0.0.0.0. */
MUST_CHECK int host_socket_new_bound(int family, int type, const struct endpoint *local, uint32_t flags);

MUST_CHECK int host_socket_connect(int socket, const struct endpoint *remote);
MUST_CHECK int host_socket_name(int socket, struct endpoint *out);
/* The value of a SOL_SOCKET option that is never negative. */
MUST_CHECK int host_socket_query(int socket, int name);
/* Returns and clears the pending error. */
MUST_CHECK int host_socket_take_error(int socket);
/* Makes closing it reset the connection. */
void host_socket_prepare_reset(int socket);
