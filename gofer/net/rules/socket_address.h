/* Endpoints in the form that the host's socket calls take and give. */
#pragma once

#include <netinet/in.h>

#include "gofer/rpc/ip_address.h"

struct host_address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t length;
};

static inline int family_of(const struct ip_address *address)
{
	return ip_is_v4(address) ? AF_INET : AF_INET6;
}

/* With AF_INET6, an IPv4 address comes in its mapped form. */
struct host_address host_address_of(int family, const struct endpoint *endpoint);
/* `address` is AF_INET's or AF_INET6's, and whole. */
struct endpoint endpoint_of(const struct sockaddr *address);

/* Sets an option whose value is an int. */
MUST_CHECK int host_option_set(int socket, int level, int name, int value);
