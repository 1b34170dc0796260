/* Requests to the network Gofer, whose replies are distrusted. */
#pragma once

#include "base/host.h"
#include "gofer/rpc/network.h"
#include "gofer/rpc/network_interfaces.h"
#include "gofer/rpc/network_settings.h"
#include "sentry/net/namespace.h"

/* NETWORK_NONE for any namespace but the first. */
enum network_mode net_mode(const struct net_namespace *net);
bool net_has_gofer(const struct net_namespace *net);

/*
 * The Gofer replies without waiting for anything, so the host thread waits for it, and this is no blocking
 * point. Returns the reply's error. `channel` gets an attached descriptor, and may be NULL.
 */
MUST_CHECK int network_call(const struct network_request *request, struct network_reply *reply,
                            struct host_fd *channel);

/* Whether the Gofer denies some destinations. */
bool network_filters(void);

/*
 * All but loopback; never NULL. They are the Gofer's of this moment if `afresh`, and else of the last second.
 */
const struct interfaces *net_interfaces(const struct net_namespace *net, bool afresh);
/* The entry of an address that one of those has, or NULL. */
const struct link_address *net_find_own(const struct net_namespace *net, const struct ip_address *address,
                                        bool afresh);
