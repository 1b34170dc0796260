/* Who holds which port, and who receives on it. */
#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/net/inet.h"

struct port {
	int32_t protocol;
	uint16_t number;
	LIST_HEAD(, inet_socket) holders;
	LIST_HEAD(, inet_socket) receivers; /* apart, so that no lookup passes a listener's connections */
	RB_ENTRY(port) link;
};

static int port_compare(const struct port *a, const struct port *b)
{
	return a->protocol != b->protocol ? COMPARE(a->protocol, b->protocol) : COMPARE(a->number, b->number);
}

DEFINE_TREE(port_tree, port, link, port_compare)

static struct port *port_find(const struct socket *socket, uint16_t number)
{
	struct port key = {.protocol = socket->protocol, .number = number};
	return RB_FIND(port_tree, &socket->net->ports, &key);
}

/* Whether what is sent to `address` is for the socket. `address` may be a wildcard itself. */
static bool covers(const struct inet_socket *self, const struct ip_address *address)
{
	const struct ip_address *own = &self->local.address;
	if (!ip_is_any(own))
		return ip_equal(own, address);
	return ip_is_v4(own) ? ip_is_v4(address) : !(ip_is_v4(address) && self->options.v6_only);
}

static bool conflicts(const struct inet_socket *self, const struct inet_socket *other)
{
	const struct socket *ours = &self->socket;
	const struct socket *theirs = &other->socket;
	if (self == other || (!covers(self, &other->local.address) && !covers(other, &self->local.address)))
		return false;
	if (ours->options.reuse_port && theirs->options.reuse_port && ours->owner == theirs->owner)
		return false;
	return !ours->options.reuse_address || !theirs->options.reuse_address ||
	       theirs->state == SOCKET_LISTENING;
}

static int check_free(const struct inet_socket *self, const struct port *port)
{
	const struct inet_socket *holder;
	LIST_FOREACH (holder, &port->holders, holder_link)
		if (conflicts(self, holder))
			return -EADDRINUSE;
	return 0;
}

static int find_unused_number(const struct socket *socket)
{
	const int32_t *range = socket->net->tunables.local_port_range;
	const int32_t lowest = MAX(range[0], 1);
	const int32_t highest = MIN(range[1], UINT16_MAX);
	const int32_t count = highest >= lowest ? highest - lowest + 1 : 0;
	uint16_t start;
	host_random(&start, sizeof start);
	for (int32_t i = 0; i < count; i++) {
		const uint16_t number = lowest + (start + i) % count;
		if (!port_find(socket, number))
			return number;
	}
	return -EADDRINUSE;
}

static void hold(struct inet_socket *self, struct port *port)
{
	self->port = port;
	self->local.port = port->number;
	LIST_INSERT_HEAD(&port->holders, self, holder_link);
}

static void start_receiving(struct inet_socket *self)
{
	if (!self->is_receiver)
		LIST_INSERT_HEAD(&self->port->receivers, self, receiver_link);
	self->is_receiver = true;
}

int inet_take_port(struct inet_socket *self, uint16_t number)
{
	const struct socket *socket = &self->socket;
	if (number == 0)
		number = TRY(find_unused_number(socket));
	struct port *port = port_find(socket, number);
	if (port) {
		TRY(check_free(self, port));
	} else {
		port = memory_new(struct port);
		if (!port)
			return -ENOBUFS;
		*port = (struct port){.protocol = socket->protocol, .number = number};
		RB_INSERT(port_tree, &socket->net->ports, port);
	}
	hold(self, port);
	if (socket->type == LX_SOCK_DGRAM)
		start_receiving(self);
	return 0;
}

int inet_ensure_port(struct inet_socket *self)
{
	const int error = self->port ? 0 : inet_take_port(self, 0);
	return error == -EADDRINUSE ? -EADDRNOTAVAIL : error;
}

void inet_share_port(struct inet_socket *self, const struct inet_socket *listener)
{
	hold(self, listener->port);
}

void inet_release_port(struct inet_socket *self)
{
	if (!self->port)
		return;
	inet_stop_receiving(self);
	LIST_REMOVE(self, holder_link);
	struct port *port = TAKE(self->port);
	self->local.port = 0;
	if (LIST_EMPTY(&port->holders)) {
		RB_REMOVE(port_tree, &self->socket.net->ports, port);
		memory_free(port);
	}
}

int inet_start_receiving(struct inet_socket *self)
{
	const struct inet_socket *other;
	LIST_FOREACH (other, &self->port->receivers, receiver_link)
		if (conflicts(self, other))
			return -EADDRINUSE;
	start_receiving(self);
	return 0;
}

void inet_stop_receiving(struct inet_socket *self)
{
	if (self->is_receiver)
		LIST_REMOVE(self, receiver_link);
	self->is_receiver = false;
}

/* 0 for no match. A connection beats an exact address, which beats the same IP version. */
static unsigned match_rank(const struct inet_socket *self, const struct endpoint *from,
                           const struct endpoint *to)
{
	const bool is_connected = self->socket.state == SOCKET_CONNECTED;
	if (!covers(self, &to->address))
		return 0;
	if (is_connected &&
	    (self->remote.port != from->port || !ip_equal(&self->remote.address, &from->address)))
		return 0;
	if (is_connected)
		return 4;
	return !ip_is_any(&self->local.address)                           ? 3
	       : ip_is_v4(&self->local.address) == ip_is_v4(&to->address) ? 2
	                                                                  : 1;
}

struct inet_socket *inet_find_receiver(const struct socket *sender, const struct endpoint *from,
                                       const struct endpoint *to)
{
	const struct port *port = port_find(sender, to->port);
	if (!port)
		return NULL;
	struct inet_socket *best = NULL;
	unsigned best_rank = 0;
	unsigned equals = 0;
	struct inet_socket *receiver;
	LIST_FOREACH (receiver, &port->receivers, receiver_link) {
		const unsigned rank = match_rank(receiver, from, to);
		if (rank > best_rank) {
			best = receiver;
			best_rank = rank;
			equals = 0;
		}
		equals += rank == best_rank;
	}
	if (!best || !best->socket.options.reuse_port)
		return best;

	/* Those that share the port split the senders between them. */
	unsigned turn = from->port % equals;
	LIST_FOREACH (receiver, &port->receivers, receiver_link)
		if (match_rank(receiver, from, to) == best_rank && turn-- == 0)
			break;
	return receiver;
}
