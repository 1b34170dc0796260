/* UDP and UDP-Lite. Within the sandbox, a datagram is lost only if its receiver's buffer is full. */
#include "sentry/net/udp.h"

#include "sentry/net/relay.h"
#include "sentry/net/stream.h"

#define UDP_V4_MAX_BYTES 65507U
#define UDP_V6_MAX_BYTES 65527U

struct udp_socket {
	struct inet_socket inet;
	struct packet_queue refused; /* for MSG_ERRQUEUE; a packet's source is where it was sent to */
	struct packet *unfinished;   /* what MSG_MORE has gathered */
	struct route unfinished_route;
	bool peer_is_remote;
};

static struct udp_socket *udp_of(const struct socket *socket)
{
	return (struct udp_socket *)socket;
}

static void udp_init(struct socket *socket)
{
	inet_init(socket);
	packet_queue_init(&udp_of(socket)->refused);
}

/* In a container it waits until the port is free there too. */
static void leave_outside(struct socket *socket)
{
	relay_detach(socket, net_mode(socket->net) == NETWORK_CONTAINER);
}

static void udp_close(struct socket *socket)
{
	leave_outside(socket);
	inet_release_port(inet_of(socket));
	packet_queue_clear(&udp_of(socket)->refused);
	packet_cleanup(&udp_of(socket)->unfinished);
}

static int udp_connect(UNUSED struct task *task, struct socket *socket, const struct socket_address *address)
{
	struct inet_socket *inet = inet_of(socket);
	if (address->length < sizeof address->family)
		return -EINVAL;
	if (address->family == LX_AF_UNSPEC) {
		inet_disconnect(inet);
		if (!inet->port)
			leave_outside(socket);
		return 0;
	}
	struct route route;
	TRY(inet_route(inet, address, &route));
	TRY(udp_outside_route(inet, &route));
	TRY(inet_ensure_port(inet));
	udp_of(socket)->peer_is_remote = route.is_remote;
	inet->local.address = route.source;
	inet->remote = route.destination;
	socket->state = SOCKET_CONNECTED;
	return 0;
}

static int udp_name(const struct socket *socket, enum socket_name which, struct socket_address *out)
{
	const struct inet_socket *inet = inet_of(socket);
	if (which != NAME_OF_SELF && inet->remote.port == 0)
		return -ENOTCONN;
	*out = inet_show(socket, which != NAME_OF_SELF ? &inet->remote : &inet->local);
	return 0;
}

/* As on Linux, it takes effect even where it fails. */
static int udp_shutdown(struct socket *socket, bool reading, bool writing)
{
	socket->read_shut |= reading;
	socket->write_shut |= writing;
	socket_wake(socket, SOCKET_ALL_EVENTS);
	return socket->state == SOCKET_CONNECTED ? 0 : -ENOTCONN;
}

static int route_message(const struct inet_socket *inet, const struct message *message, struct route *out)
{
	if (message->address.length > 0) {
		TRY(inet_route(inet, &message->address, out));
		if (out->destination.port == 0)
			return -EINVAL;
	} else if (inet->socket.state == SOCKET_CONNECTED) {
		*out = (struct route){inet->local.address, inet->remote,
		                      udp_of(&inet->socket)->peer_is_remote};
	} else {
		return -EDESTADDRREQ;
	}
	const struct ip_address *source = &message->ip.address;
	if (!ip_is_any(source) && ip_is_v4(source) == ip_is_v4(&out->source))
		out->source = *source;
	return out->is_remote || inet->socket.net->loopback.is_up ? 0 : -ENETUNREACH;
}

static bool has_room(const struct socket *socket, const struct packet_queue *queue)
{
	return queue->charged_bytes < (uint64_t)socket->options.receive_bytes;
}

void udp_deliver(struct socket *socket, const struct endpoint *from, struct packet *packet)
{
	packet->source = inet_show(socket, from);
	if (has_room(socket, &socket->received))
		datagram_deliver(socket, packet);
	else
		packet_free(packet);
}

void udp_receive_error(struct socket *socket, const struct endpoint *destination, int error,
                       struct packet *packet)
{
	struct udp_socket *self = udp_of(socket);
	const bool wants_errors = self->inet.options.wants_errors[socket->family == LX_AF_INET6];
	packet->source = inet_show(socket, destination);
	packet->error = error;
	if (wants_errors && has_room(socket, &self->refused))
		packet_queue_append(&self->refused, packet);
	else
		packet_free(packet);
	if (wants_errors || socket->state == SOCKET_CONNECTED) {
		socket->error = error;
		socket_wake(socket, LX_POLLERR);
	}
}

static int transmit(struct udp_socket *self, const struct route *route, const struct ip_details *given,
                    struct packet **packet)
{
	struct socket *socket = &self->inet.socket;
	const struct inet_options *options = &self->inet.options;
	const bool version = !ip_is_v4(&route->source);
	(*packet)->ip = (struct ip_details){
	        .address = route->destination.address,
	        .hop_limit = given->hop_limit >= 0 ? given->hop_limit : options->hop_limit[version],
	        .traffic_class =
	                given->traffic_class >= 0 ? given->traffic_class : options->traffic_class[version],
	};
	if (!route->is_remote)
		net_count_packet(socket->net, packet_length(*packet));

	const struct endpoint from = {route->source, self->inet.local.port};
	struct inet_socket *receiver =
	        route->is_remote ? NULL : inet_find_receiver(socket, &from, &route->destination);
	if (receiver) {
		udp_deliver(&receiver->socket, &from, TAKE(*packet));
		return 0;
	}
	const int error = udp_outside_send(socket, route, (struct bytes){(*packet)->bytes, (*packet)->end});
	if (error != -ECONNREFUSED)
		return error;
	udp_receive_error(socket, &route->destination, error, TAKE(*packet));
	return 0;
}

/* A packet of `earlier`, which may be NULL, and all of `io`. */
static int assemble(const struct packet *earlier, struct io *io, const struct route *route,
                    struct packet **out)
{
	const size_t gathered = earlier ? earlier->end : 0;
	if (gathered + io->remaining > (ip_is_v4(&route->source) ? UDP_V4_MAX_BYTES : UDP_V6_MAX_BYTES))
		return -EMSGSIZE;
	OWNED(packet) *packet = packet_new(gathered + io->remaining);
	if (!packet)
		return -ENOBUFS;
	packet->end = packet->capacity;
	if (earlier)
		memcpy(packet->bytes, earlier->bytes, gathered);
	TRY(io_get_all(io, packet->bytes + gathered, io->remaining));
	*out = TAKE(packet);
	return 0;
}

static long udp_send(struct socket *socket, struct message *message)
{
	struct udp_socket *self = udp_of(socket);
	const size_t length = message->io->remaining;
	if (length > UINT16_MAX)
		return -EMSGSIZE;
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	struct route route = self->unfinished_route;
	OWNED(packet) *earlier = TAKE(self->unfinished);
	if (!earlier)
		TRY(route_message(&self->inet, message, &route));
	TRY(inet_ensure_port(&self->inet));
	TRY(socket_take_error(socket));
	if (socket->write_shut)
		return -EPIPE;

	OWNED(packet) *packet = NULL;
	const struct io start = *message->io;
	TRY(assemble(earlier, message->io, &route, &packet));
	self->unfinished_route = route;
	if (message->flags & LX_MSG_MORE) {
		self->unfinished = TAKE(packet);
		return length;
	}
	const int error = transmit(self, &route, &message->ip, &packet);
	if (error == -EAGAIN) {
		*message->io = start;
		self->unfinished = TAKE(earlier);
	}
	return error < 0 ? error : (long)length;
}

static struct lx_sock_extended_err unreachable_report(const struct packet *packet)
{
	const bool is_v4 = ip_is_v4(&packet->ip.address);
	return (struct lx_sock_extended_err){
	        .error = -packet->error,
	        .origin = is_v4 ? LX_SO_EE_ORIGIN_ICMP : LX_SO_EE_ORIGIN_ICMP6,
	        .type = is_v4 ? LX_ICMP_DEST_UNREACH : LX_ICMPV6_DEST_UNREACH,
	        .code = is_v4 ? LX_ICMP_PORT_UNREACH : LX_ICMPV6_PORT_UNREACH,
	};
}

static long receive_refusal(struct udp_socket *self, struct message *message)
{
	struct socket *socket = &self->inet.socket;
	const struct packet *packet = packet_queue_first(&self->refused);
	if (!packet)
		return -EAGAIN;
	struct {
		struct lx_sock_extended_err error;
		uint8_t reporter[sizeof(struct lx_sockaddr_in6)];
	} note = {.error = unreachable_report(packet)};
	const struct socket_address reporter =
	        inet_show(socket, &(struct endpoint){.address = packet->ip.address});
	memcpy(note.reporter, reporter.bytes, reporter.length);
	const bool is_v4 = socket->family == LX_AF_INET;
	message_add_note(message, is_v4 ? LX_IPPROTO_IP : LX_IPPROTO_IPV6,
	                 is_v4 ? LX_IP_RECVERR : LX_IPV6_RECVERR, &note, sizeof note.error + reporter.length);

	message->flags &= ~(LX_MSG_PEEK | LX_MSG_TRUNC);
	message->result_flags |= LX_MSG_ERRQUEUE;
	socket->error = self->refused.count > 1 ? TAILQ_NEXT(packet, link)->error : 0;
	return datagram_take(&self->refused, socket, message);
}

static long udp_receive(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_ERRQUEUE)
		return receive_refusal(udp_of(socket), message);
	TRY(socket_take_error(socket));
	if (socket->received.count == 0)
		return datagram_nothing_queued(socket, message);
	const struct ip_details details = packet_queue_first(&socket->received)->ip;
	const long count = TRY(datagram_take(&socket->received, socket, message));
	inet_add_notes(inet_of(socket), &details, message);
	return count;
}

static uint32_t udp_poll(struct socket *socket)
{
	const bool is_writable = !socket->relay || relay_is_writable(socket);
	return datagram_poll(socket) | (is_writable ? LX_POLL_WRITABLE : 0) |
	       (udp_of(socket)->refused.count > 0 ? LX_POLLERR : 0);
}

const struct socket_operations udp_operations = {
        .size = sizeof(struct udp_socket),
        .init = udp_init,
        .close = udp_close,
        .bind = inet_bind,
        .connect = udp_connect,
        .name = udp_name,
        .send = udp_send,
        .receive = udp_receive,
        .poll = udp_poll,
        .shutdown = udp_shutdown,
        .set_option = inet_set_option,
        .get_option = inet_get_option,
};
