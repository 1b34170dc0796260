/* Hosts and ports as people and protocols write them. Pure functions over distrusted text. */
#pragma once

#include "gofer/net/rules/scan.h"
#include "gofer/rpc/ip_address.h"
#include "gofer/rpc/network_name.h"

/* A name or an address. */
struct host {
	bool is_address;
	struct ip_address address;
	struct network_name name; /* of an address, what ip_format gives */
};

/* Each fails with -EINVAL. */

/* Four decimal numbers, or IPv6 with or without brackets, but with no zone. */
MUST_CHECK int address_parse(struct bytes text, struct ip_address *out);
/* Decimal, with no sign and no zero in front. */
MUST_CHECK int decimal_parse(struct bytes text, uint32_t most, uint32_t *out);
/* From 1 to 65535. */
MUST_CHECK int port_parse(struct bytes text, uint16_t *out);
MUST_CHECK int host_parse(struct bytes text, struct host *out);
/*
 * Parts HOST[:PORT], leaving HOST unparsed. `port` gets 0 if there is none. IPv6 needs brackets before one.
 */
MUST_CHECK int authority_split(struct bytes text, struct bytes *host, uint16_t *port);
/* Both of the above. */
MUST_CHECK int authority_parse(struct bytes text, struct host *host, uint16_t *port);

struct host host_of_address(const struct ip_address *address);

struct authority_text {
	char text[NAME_MAX_CHARACTERS + sizeof ":65535"];
};

/* HOST:PORT, as authority_parse takes it; or HOST alone, if the port is 0. */
struct authority_text authority_format(const struct host *host, uint16_t port);
