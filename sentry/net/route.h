/* Serves the requests of netlink's route protocol, which are distrusted. */
#pragma once

#include "sentry/net/netlink.h"

/* Every outcome is a datagram in the requester's queue. Blocks between two requests. */
void route_serve(const struct task *task, struct netlink_socket *requester, struct bytes datagram);
