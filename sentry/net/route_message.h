/* The wire form of netlink's route messages. What is read is distrusted. */
#pragma once

#include "abi/netlink.h"
#include "base/text.h"
#include "sentry/net/view.h"

/* Takes the next message from a datagram. False at the end, or at one that is malformed. */
bool route_next_message(struct bytes *rest, struct lx_nlmsghdr *header, struct bytes *payload);
/* Splits a payload into its fixed part, of `size` bytes, and its attributes. */
MUST_CHECK int route_split(struct bytes payload, void *fixed, size_t size, struct bytes *attributes);
/* False if there is none. */
bool route_find_attribute(struct bytes attributes, uint16_t type, struct bytes *value);

/* Each appends one message. `header` has all but its length. */
void route_put(struct text *out, struct lx_nlmsghdr header, struct bytes payload);
void route_put_link(struct text *out, struct lx_nlmsghdr header, const struct link *link);
void route_put_address(struct text *out, struct lx_nlmsghdr header, const struct link *link,
                       const struct ip_prefix *own);
/* One over loopback is in the local table, and any other in the main one. `source` may be NULL. */
void route_put_route(struct text *out, struct lx_nlmsghdr header, const struct link_route *route,
                     const struct ip_address *source);
