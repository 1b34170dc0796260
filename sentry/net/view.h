/* All interfaces of a namespace in one form, for netlink, the ioctls and /proc/net. Nothing here blocks. */
#pragma once

#include "gofer/rpc/network_interfaces.h"
#include "sentry/net/namespace.h"

struct link loopback_describe(const struct loopback *loopback);

/* Loopback comes first, and has no routes here. The result is good until the next call or blocking point. */
const struct interfaces *net_view(const struct net_namespace *net);

/* NULL if there is none. `name` need not be terminated. */
const struct link *view_find_named(const struct interfaces *view, struct bytes name);
/* The link's first address of that version, or NULL. */
const struct ip_prefix *view_find_address(const struct interfaces *view, uint32_t link_index, bool v4);
/* The most specific route that holds the address, or NULL. */
const struct link_route *view_find_route(const struct interfaces *view, const struct ip_address *address);

/* Of an IPv4 address, in the big-endian form; 0 if its link has none. */
uint32_t link_broadcast_address(const struct link *link, const struct ip_prefix *own);
/* LX_IF_OPER_* */
uint8_t link_state(const struct link *link);
/* LX_RT_SCOPE_* */
uint8_t address_scope(const struct ip_address *address);
