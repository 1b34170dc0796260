/*
 * The interfaces, but for loopback, that the network Gofer shows the sandbox. The decoder distrusts its
 * input.
 */
#pragma once

#include "gofer/rpc/ip_address.h"

#define INTERFACES_MAX_LINKS 64
#define INTERFACES_MAX_ADDRESSES 256
#define INTERFACES_MAX_ROUTES 256
#define LINK_NAME_BYTES 16
#define HARDWARE_ADDRESS_BYTES 6

struct link_counts {
	uint64_t packets;
	uint64_t bytes;
};

struct link {
	uint32_t index;
	char name[LINK_NAME_BYTES];
	uint32_t flags; /* IFF_* */
	uint16_t type;  /* ARPHRD_* */
	uint32_t mtu;
	uint8_t hardware_address[HARDWARE_ADDRESS_BYTES];
	struct link_counts received;
	struct link_counts sent;
};

struct link_address {
	uint32_t link_index;
	struct ip_prefix prefix;
};

/* Of the main table. */
struct link_route {
	uint32_t link_index;
	struct ip_prefix destination;
	struct ip_address gateway; /* the wildcard for none */
	uint32_t metric;
};

struct interfaces {
	uint32_t link_count;
	uint32_t address_count;
	uint32_t route_count;
	struct link links[INTERFACES_MAX_LINKS];
	struct link_address addresses[INTERFACES_MAX_ADDRESSES];
	struct link_route routes[INTERFACES_MAX_ROUTES];
};

void interfaces_encode(const struct interfaces *interfaces, struct writer *writer);
/* Every address and route has its link. After a failure `out` is empty. */
MUST_CHECK int interfaces_decode(struct bytes wire, struct interfaces *out);

/* NULL if there is none. */
const struct link *interfaces_find_link(const struct interfaces *interfaces, uint32_t index);
