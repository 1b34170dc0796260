#include "gofer/net/host_socket.h"

#include "base/host.h"
#include "gofer/rpc/network.h"

int host_socket_new(int family, int type)
{
	return host_call(SYS_socket, family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int host_socket_new_bound(int family, int type, const struct endpoint *local, uint32_t flags)
{
	OWNED(host_fd) socket = {host_socket_new(family, type)};
	if (socket.number == -EAFNOSUPPORT && !(flags & NETWORK_V6_ONLY) &&
	    (ip_is_any(&local->address) || ip_is_v4(&local->address))) {
		family = AF_INET;
		socket.number = host_socket_new(family, type);
	}
	TRY(socket.number);
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_REUSEADDR, (flags & NETWORK_REUSE_ADDRESS) != 0));
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_REUSEPORT, (flags & NETWORK_REUSE_PORT) != 0));
	if (family == AF_INET6)
		TRY(host_option_set(socket.number, IPPROTO_IPV6, IPV6_V6ONLY,
		                    (flags & NETWORK_V6_ONLY) && !ip_is_v4(&local->address)));
	const struct host_address address = host_address_of(family, local);
	TRY(host_call(SYS_bind, socket.number, &address.any, address.length));
	return host_fd_take(&socket);
}

int host_socket_connect(int socket, const struct endpoint *remote)
{
	const struct host_address address = host_address_of(family_of(&remote->address), remote);
	return host_call(SYS_connect, socket, &address.any, address.length);
}

int host_socket_name(int socket, struct endpoint *out)
{
	struct host_address address = {.length = sizeof address.v6};
	TRY(host_call(SYS_getsockname, socket, &address.any, &address.length));
	*out = endpoint_of(&address.any);
	return 0;
}

int host_socket_query(int socket, int name)
{
	int value = 0;
	socklen_t length = sizeof value;
	TRY(host_call(SYS_getsockopt, socket, SOL_SOCKET, name, &value, &length));
	return value;
}

int host_socket_take_error(int socket)
{
	return -TRY(host_socket_query(socket, SO_ERROR));
}

void host_socket_prepare_reset(int socket)
{
	const struct linger at_once = {.l_onoff = 1};
	host_call(SYS_setsockopt, socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}
