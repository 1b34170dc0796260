#include "sentry/net/netlink.h"

#include "base/host.h"
#include "base/log.h"
#include "sentry/kernel/process.h"
#include "sentry/net/netlink_notify.h"
#include "sentry/net/options.h"
#include "sentry/net/route.h"
#include "sentry/net/stream.h"

/* If the process id is taken, a port lies between this and INT32_MAX, as on Linux. */
#define SPARE_PORT_MAX ((uint32_t)-4097)

static const struct number_option netlink_numbers[] = {
        {LX_NETLINK_CAP_ACK, .offset = offsetof(struct netlink_socket, caps_acknowledgements)},
        {LX_NETLINK_NO_ENOBUFS, .offset = offsetof(struct netlink_socket, hides_overruns)},
        {LX_NETLINK_EXT_ACK, .offset = offsetof(struct netlink_socket, wants_extended_errors)},
        {0},
};

static struct netlink_socket *netlink_of(const struct socket *socket)
{
	return (struct netlink_socket *)socket;
}

static struct socket_address netlink_address(uint32_t port, uint32_t groups)
{
	return (struct socket_address){
	        .length = sizeof(struct lx_sockaddr_nl),
	        .netlink = {.family = LX_AF_NETLINK, .port = port, .groups = groups},
	};
}

static uint64_t group_bit(uint32_t group)
{
	return group ? 1ULL << (group - 1) : 0;
}

void netlink_deliver(struct netlink_socket *receiver, struct bytes datagram, uint32_t group)
{
	struct socket *socket = &receiver->socket;
	const bool has_room = socket->received.charged_bytes < (uint64_t)socket->options.receive_bytes;
	struct packet *packet = has_room ? packet_of_bytes(datagram) : NULL;
	if (packet) {
		packet->source = netlink_address(0, group_bit(group));
		datagram_deliver(socket, packet);
	} else if (!receiver->hides_overruns) {
		socket->error = -ENOBUFS;
		socket_wake(socket, LX_POLLERR);
	}
}

void netlink_broadcast(struct net_namespace *net, struct bytes datagram, uint32_t group)
{
	struct netlink_socket *receiver;
	LIST_FOREACH (receiver, &net->netlink_sockets, link)
		if (receiver->groups & group_bit(group))
			netlink_deliver(receiver, datagram, group);
}

int netlink_check_socket(const struct file *file)
{
	const struct socket *socket = socket_of_file(file);
	return !socket ? -ENOTSOCK : socket->family == LX_AF_NETLINK ? 0 : -EINVAL;
}

void netlink_notify(struct file *file, struct bytes datagram)
{
	netlink_deliver(netlink_of(socket_of_file(file)), datagram, 0);
}

static void netlink_init(struct socket *socket)
{
	LIST_INSERT_HEAD(&socket->net->netlink_sockets, netlink_of(socket), link);
}

static void netlink_close(struct socket *socket)
{
	LIST_REMOVE(netlink_of(socket), link);
}

static bool port_is_taken(const struct net_namespace *net, uint32_t port)
{
	const struct netlink_socket *other;
	LIST_FOREACH (other, &net->netlink_sockets, link)
		if (other->port == port)
			return true;
	return false;
}

static void ensure_port(const struct task *task, struct netlink_socket *self)
{
	const struct net_namespace *net = self->socket.net;
	if (self->port)
		return;
	uint32_t port = process_id(task, task->process);
	/* At random, or a workload could bind the next ones and make the search quadratic. */
	while (port_is_taken(net, port)) {
		host_random(&port, sizeof port);
		port = SPARE_PORT_MAX - port % (SPARE_PORT_MAX - INT32_MAX);
	}
	self->port = port;
}

static int check_address(const struct socket_address *address)
{
	return address->length < sizeof address->netlink || address->family != LX_AF_NETLINK ? -EINVAL : 0;
}

static int netlink_bind(struct task *task, struct socket *socket, const struct socket_address *address)
{
	struct netlink_socket *self = netlink_of(socket);
	TRY(check_address(address));
	const uint32_t port = address->netlink.port;
	if (self->port && port != self->port)
		return -EINVAL;
	if (!self->port && port && port_is_taken(socket->net, port))
		return -EADDRINUSE;
	self->port = port;
	ensure_port(task, self);
	self->groups = (self->groups & ~(uint64_t)UINT32_MAX) | address->netlink.groups;
	return 0;
}

static int check_is_kernel(const struct socket_address *address)
{
	TRY(check_address(address));
	if (address->netlink.port == 0 && address->netlink.groups == 0)
		return 0;
	LOG_UNSUPPORTED("netlink messages between processes");
	return -EPERM;
}

static int netlink_connect(struct task *task, struct socket *socket, const struct socket_address *address)
{
	if (address->length >= sizeof address->family && address->family == LX_AF_UNSPEC)
		return 0;
	TRY(check_is_kernel(address));
	ensure_port(task, netlink_of(socket));
	return 0;
}

static int netlink_name(const struct socket *socket, enum socket_name which, struct socket_address *out)
{
	const struct netlink_socket *self = netlink_of(socket);
	*out = which != NAME_OF_SELF ? netlink_address(0, 0) : netlink_address(self->port, self->groups);
	return 0;
}

static long netlink_send(struct socket *socket, struct message *message)
{
	struct io *io = message->io;
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	if (io->remaining == 0)
		return -ENODATA;
	if (message->address.length > 0)
		TRY(check_is_kernel(&message->address));
	if (io->remaining > (size_t)socket->options.send_bytes)
		return -EMSGSIZE;
	ensure_port(io->task, netlink_of(socket));
	OWNED(packet) *requests = NULL;
	TRY(packet_from_io(io, &requests));
	route_serve(io->task, netlink_of(socket), (struct bytes){requests->bytes, requests->end});
	return requests->end;
}

static long netlink_receive(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	TRY(socket_take_error(socket));
	return socket->received.count > 0 ? datagram_take(&socket->received, socket, message) : -EAGAIN;
}

static uint32_t netlink_poll(struct socket *socket)
{
	return datagram_poll(socket) | LX_POLL_WRITABLE;
}

static int netlink_set_option(struct socket *socket, struct option *option)
{
	struct netlink_socket *self = netlink_of(socket);
	if (option->level != LX_SOL_NETLINK)
		return -ENOPROTOOPT;
	if (option->name != LX_NETLINK_ADD_MEMBERSHIP && option->name != LX_NETLINK_DROP_MEMBERSHIP)
		return number_option_set(netlink_numbers, self, option);
	int32_t group;
	TRY(option_number(option, &group));
	if (group <= 0 || group > LX_RTNLGRP_MAX)
		return -EINVAL;
	if (option->name == LX_NETLINK_ADD_MEMBERSHIP)
		self->groups |= group_bit(group);
	else
		self->groups &= ~group_bit(group);
	return 0;
}

static int netlink_get_option(struct socket *socket, struct option *option)
{
	const struct netlink_socket *self = netlink_of(socket);
	if (option->level != LX_SOL_NETLINK)
		return -ENOPROTOOPT;
	if (option->name == LX_NETLINK_LIST_MEMBERSHIPS)
		return option_reply(option, &self->groups, sizeof self->groups);
	return number_option_get(netlink_numbers, self, option);
}

const struct socket_operations netlink_operations = {
        .size = sizeof(struct netlink_socket),
        .init = netlink_init,
        .close = netlink_close,
        .bind = netlink_bind,
        .connect = netlink_connect,
        .name = netlink_name,
        .send = netlink_send,
        .receive = netlink_receive,
        .poll = netlink_poll,
        .set_option = netlink_set_option,
        .get_option = netlink_get_option,
};
