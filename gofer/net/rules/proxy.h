/* The caller's HTTPS_PROXY and NO_PROXY. Pure functions over text that may be malformed. */
#pragma once

#include "gofer/net/rules/host.h"

#define PROXY_CREDENTIALS_MAX_BYTES 1024

struct proxy {
	struct host host;
	uint16_t port;
	size_t credentials_length;                        /* 0 for none */
	uint8_t credentials[PROXY_CREDENTIALS_MAX_BYTES]; /* USER:PASSWORD, decoded */
};

/* [http://][USER[:PASSWORD]@]HOST[:PORT][/]. Fails as rule_parse does. */
MUST_CHECK int proxy_parse(struct bytes text, struct proxy *out, const char **problem);

/*
 * Whether NO_PROXY lists the destination. An entry is "*", a name with all beneath it, an address or a CIDR
 * range, with a port or without. Other entries match nothing.
 */
bool proxy_is_bypassed(struct bytes no_proxy, const struct host *host, uint16_t port);
