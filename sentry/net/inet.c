/* IP addresses as sockets take and give them: binding and routing. */
#include "sentry/net/inet.h"

#include "sentry/kernel/task.h"
#include "sentry/net/gofer_client.h"

/* How many ports that are free inside are tried in a container's namespace. */
#define PORT_MAX_TRIES 64

static struct ip_address any_address(const struct socket *socket)
{
	return ip_any(socket->family == LX_AF_INET);
}

void inet_init(struct socket *socket)
{
	struct inet_socket *self = inet_of(socket);
	self->options = inet_default_options(socket->net);
	self->local.address = self->remote.address = any_address(socket);
}

struct socket_address inet_show(const struct socket *socket, const struct endpoint *endpoint)
{
	struct socket_address shown = {0};
	const uint16_t port = big_endian_16(endpoint->port);
	if (socket->family == LX_AF_INET) {
		shown.length = sizeof shown.v4;
		shown.v4 = (struct lx_sockaddr_in){
		        .family = LX_AF_INET, .port = port, .address = ip_to_v4(&endpoint->address)};
	} else {
		shown.length = sizeof shown.v6;
		shown.v6 = (struct lx_sockaddr_in6){.family = LX_AF_INET6, .port = port};
		memcpy(shown.v6.address, &endpoint->address, sizeof shown.v6.address);
	}
	return shown;
}

/* Reads the address as one of `family`, whatever it says of itself. */
static int parse_endpoint(int32_t family, const struct socket_address *address, struct endpoint *out)
{
	if (address->length < (family == LX_AF_INET ? sizeof address->v4 : LX_SOCKADDR_IN6_MIN_BYTES))
		return -EINVAL;
	out->port = big_endian_16(address->v4.port);
	if (family == LX_AF_INET)
		out->address = ip_from_v4(address->v4.address);
	else
		memcpy(&out->address, address->v6.address, sizeof out->address);
	return 0;
}

static int check_bindable(const struct task *task, const struct inet_socket *self,
                          const struct endpoint *local)
{
	const struct socket *socket = &self->socket;
	const struct net_namespace *net = socket->net;
	const bool is_v4 = ip_is_v4(&local->address);
	if (socket->family == LX_AF_INET6 && is_v4 && self->options.v6_only)
		return -EINVAL;
	if (!is_v4 && ip_is_group(&local->address) && socket->type == LX_SOCK_STREAM)
		return -EINVAL;
	if (!ip_is_any(&local->address) && !ip_is_group(&local->address) && !self->options.free_bind &&
	    !net_find_local(net, &local->address) && !net_find_own(net, &local->address, true))
		return -EADDRNOTAVAIL;
	if (local->port != 0 && local->port < net->tunables.first_unprivileged_port &&
	    !cred_capable_in(task->cred, net->namespace.owner, LX_CAP_NET_BIND_SERVICE))
		return -EACCES;
	return self->port || socket->state != SOCKET_IDLE ? -EINVAL : 0;
}

uint32_t inet_network_flags(const struct inet_socket *self)
{
	const struct socket_options *options = &self->socket.options;
	return (options->reuse_address ? NETWORK_REUSE_ADDRESS : 0) |
	       (options->reuse_port ? NETWORK_REUSE_PORT : 0) | (self->options.v6_only ? NETWORK_V6_ONLY : 0);
}

static int bind_outside(struct inet_socket *self)
{
	const struct network_request request = {NETWORK_TRY_BIND, .local = self->local,
	                                        .flags = inet_network_flags(self)};
	struct network_reply reply;
	const int error = self->socket.type == LX_SOCK_STREAM ? network_call(&request, &reply, NULL)
	                                                      : udp_outside_bind(self);
	/* The address exists only inside, or the workload has asked to bind it regardless. */
	return error == -EADDRNOTAVAIL ? 0 : error;
}

int inet_bind_port(struct inet_socket *self, uint16_t number)
{
	for (unsigned tries = 1;; tries++) {
		TRY(inet_take_port(self, number));
		const int error = net_mode(self->socket.net) == NETWORK_CONTAINER ? bind_outside(self) : 0;
		if (error < 0)
			inet_release_port(self);
		if (error != -EADDRINUSE || number != 0 || tries == PORT_MAX_TRIES)
			return error;
	}
}

int inet_bind(struct task *task, struct socket *socket, const struct socket_address *address)
{
	struct inet_socket *self = inet_of(socket);
	struct endpoint local;
	TRY(parse_endpoint(socket->family, address, &local));
	const bool is_old_form =
	        socket->family == LX_AF_INET && address->family == LX_AF_UNSPEC && ip_is_any(&local.address);
	if (address->family != socket->family && !is_old_form)
		return -EAFNOSUPPORT;
	TRY(check_bindable(task, self, &local));

	self->local.address = local.address;
	self->address_was_chosen = !ip_is_any(&local.address);
	const int result =
	        local.port == 0 && self->options.bind_without_port ? 0 : inet_bind_port(self, local.port);
	if (result < 0) {
		self->local.address = any_address(socket);
		self->address_was_chosen = false;
		return result;
	}
	self->port_was_chosen = local.port != 0;
	return 0;
}

static int parse_destination(const struct inet_socket *self, const struct socket_address *address,
                             struct endpoint *out)
{
	const struct socket *socket = &self->socket;
	const bool takes_v4_form = socket->type == LX_SOCK_DGRAM && !self->options.v6_only;
	const int32_t family = address->family == LX_AF_INET && takes_v4_form ? LX_AF_INET : socket->family;
	TRY(parse_endpoint(family, address, out));
	return address->family == family ? 0 : -EAFNOSUPPORT;
}

/* For a destination that is not on the loopback interface. `bound` is NULL if no source was chosen. */
static int route_beyond_loopback(const struct socket *socket, const struct ip_address *bound,
                                 const struct endpoint *destination, struct route *out)
{
	const struct net_namespace *net = socket->net;
	const struct ip_address *address = &destination->address;
	if (net_mode(net) == NETWORK_NONE || socket->options.bound_to_loopback)
		return -ENETUNREACH;
	if (net_find_own(net, address, false)) {
		*out = (struct route){bound ? *bound : *address, *destination, false};
		return 0;
	}
	if (bound && ip_is_loopback(bound))
		return net_has_gofer(net) && ip_is_v4(bound) ? -EINVAL : -ENETUNREACH;
	*out = (struct route){bound ? *bound : ip_any(ip_is_v4(address)), *destination, true};
	return 0;
}

int inet_route(const struct inet_socket *self, const struct socket_address *address, struct route *out)
{
	const struct socket *socket = &self->socket;
	const struct ip_address *bound = &self->local.address;
	struct endpoint destination;
	TRY(parse_destination(self, address, &destination));
	const bool is_v4 = ip_is_v4(&destination.address);
	const bool has_source = self->address_was_chosen && !ip_is_group(bound);
	if (socket->family == LX_AF_INET6 &&
	    (is_v4 ? self->options.v6_only : ip_is_v4(bound) && self->address_was_chosen))
		return -ENETUNREACH;
	if (has_source && ip_is_v4(bound) != is_v4)
		return -ENETUNREACH;
	if (ip_is_any(&destination.address))
		destination.address = has_source ? *bound : ip_loopback(is_v4);

	const struct ip_prefix *local = net_find_local(socket->net, &destination.address);
	if (!local && !ip_is_loopback(&destination.address))
		return route_beyond_loopback(socket, has_source ? bound : NULL, &destination, out);
	if (!local || !socket->net->loopback.is_up)
		return -ENETUNREACH;
	*out = (struct route){has_source ? *bound : local->address, destination, false};
	return 0;
}

bool inet_device_takes(const struct socket *socket, const struct ip_address *destination)
{
	return !socket->options.bound_to_loopback || ip_is_any(destination) || ip_is_loopback(destination);
}

void inet_disconnect(struct inet_socket *self)
{
	self->socket.state = SOCKET_IDLE;
	self->remote = (struct endpoint){.address = any_address(&self->socket)};
	if (!self->address_was_chosen)
		self->local.address = any_address(&self->socket);
	if (!self->port_was_chosen)
		inet_release_port(self);
}
