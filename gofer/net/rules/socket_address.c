#include "gofer/net/rules/socket_address.h"

#include "base/host.h"

struct host_address host_address_of(int family, const struct endpoint *endpoint)
{
	struct host_address address = {.v6 = {.sin6_family = family, .sin6_port = htons(endpoint->port)}};
	if (family == AF_INET) {
		address.v4.sin_addr.s_addr = ip_to_v4(&endpoint->address);
		address.length = sizeof address.v4;
	} else {
		memcpy(&address.v6.sin6_addr, &endpoint->address, sizeof endpoint->address);
		address.length = sizeof address.v6;
	}
	return address;
}

struct endpoint endpoint_of(const struct sockaddr *address)
{
	struct host_address copy = {0};
	memcpy(&copy, address, address->sa_family == AF_INET ? sizeof copy.v4 : sizeof copy.v6);
	struct endpoint endpoint = {ip_from_v4(copy.v4.sin_addr.s_addr), ntohs(copy.v4.sin_port)};
	if (address->sa_family == AF_INET6)
		memcpy(&endpoint.address, &copy.v6.sin6_addr, sizeof endpoint.address);
	return endpoint;
}

int host_option_set(int socket, int level, int name, int value)
{
	return host_call(SYS_setsockopt, socket, level, name, &value, sizeof value);
}
