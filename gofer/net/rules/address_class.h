/* Which addresses need more than a name's word to be reached. A pure function. */
#pragma once

#include "gofer/rpc/ip_address.h"

enum address_class {
	ADDRESS_PUBLIC,
	ADDRESS_PRIVATE,
	ADDRESS_LINK_LOCAL, /* where clouds keep their metadata services */
	ADDRESS_LOOPBACK,   /* 0.0.0.0 and :: too, which reach the host itself */
	ADDRESS_GROUP,      /* multicast and broadcast, which come back to the host's own listeners */
};

/* An IPv6 address that carries an IPv4 one (mapped, compatible, NAT64, 6to4) has that one's class. */
enum address_class address_classify(const struct ip_address *address);

/* Such as "link-local". */
const char *address_class_name(enum address_class class);
