/* One of the workload's UDP sockets, outside. Each datagram's destination is distrusted, and checked. */
#pragma once

#include "gofer/net/channel.h"

/* For NETWORK_OPEN_UDP. Only in a container is the socket bound as asked; `local` then gets its port. */
MUST_CHECK int udp_open(const struct network_request *request, struct handover *out, struct endpoint *local);
