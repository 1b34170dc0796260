/* TCP. Within the sandbox it is two linked sockets that end, and are reset, the way that TCP's are. */
#include "sentry/net/tcp.h"

#include "base/math.h"
#include "sentry/net/options.h"
#include "sentry/net/relay.h"
#include "sentry/net/stream.h"
#include "sentry/time/clock.h"

#define TCP_SEND_BYTES MIB
#define TCP_RECEIVE_BYTES (128 * KIB)
/* How much a cork holds back, and for how long. */
#define CORK_MAX_BYTES (16 * KIB)
#define CORK_TIMEOUT_MS 200

enum lx_tcp_state tcp_state(const struct socket *socket)
{
	const struct tcp_socket *self = tcp_of(socket);
	if (socket->state == SOCKET_LISTENING)
		return LX_TCP_LISTEN;
	if (socket->state == SOCKET_CONNECTING)
		return LX_TCP_SYN_SENT;
	if (socket->state == SOCKET_IDLE || self->was_reset || (self->has_fin && socket->write_shut))
		return LX_TCP_CLOSE;
	return self->has_fin ? LX_TCP_CLOSE_WAIT : socket->write_shut ? LX_TCP_FIN_WAIT2 : LX_TCP_ESTABLISHED;
}

static void uncork(struct tcp_socket *self)
{
	struct socket *peer = self->inet.socket.peer;
	timer_cancel(&self->cork_timer);
	OWNED(packet) *piece = TAKE(self->corked);
	if (!piece || !peer || piece->end == 0)
		return;
	net_count_packet(peer->net, piece->end);
	packet_queue_append(&peer->received, TAKE(piece));
	socket_wake(peer, LX_POLL_READABLE);
}

static void cork_expired(struct timer *timer)
{
	uncork(CONTAINER_OF(timer, struct tcp_socket, cork_timer));
}

static bool joins_cork(const struct tcp_socket *self, const struct message *message)
{
	const size_t length = message->io->remaining;
	return (self->inet.options.cork || (message->flags & LX_MSG_MORE)) &&
	       !(message->flags & LX_MSG_OOB) && length > 0 &&
	       length <= CORK_MAX_BYTES - (self->corked ? self->corked->end : 0) &&
	       stream_has_room(&self->inet.socket);
}

static long cork(struct tcp_socket *self, struct io *io)
{
	if (!self->corked) {
		self->corked = packet_new(CORK_MAX_BYTES);
		if (!self->corked)
			return -ENOBUFS;
		timer_arm(&self->cork_timer, deadline_after_ms(CORK_TIMEOUT_MS));
	}
	const long count = TRY(io_get(io, self->corked->bytes + self->corked->end, io->remaining));
	self->corked->end += count;
	return count;
}

static void tcp_init(struct socket *socket)
{
	inet_init(socket);
	socket->options.send_bytes = TCP_SEND_BYTES;
	socket->options.receive_bytes = TCP_RECEIVE_BYTES;
	TAILQ_INIT(&tcp_of(socket)->callers);
	tcp_of(socket)->cork_timer.expired = cork_expired;
}

void tcp_receive_fin(struct socket *socket)
{
	tcp_of(socket)->has_fin = socket->read_shut = true;
	socket_wake(socket, SOCKET_ALL_EVENTS);
}

void tcp_receive_reset(struct socket *socket, int error)
{
	const enum lx_tcp_state state = tcp_state(socket);
	if (state != LX_TCP_CLOSE)
		socket->error = state == LX_TCP_CLOSE_WAIT && error == -ECONNRESET ? -EPIPE : error;
	tcp_of(socket)->was_reset = socket->read_shut = socket->write_shut = true;
	socket_wake(socket, SOCKET_ALL_EVENTS);
}

static void stop_calling(struct tcp_socket *self)
{
	if (self->awaited_listener)
		TAILQ_REMOVE(&self->awaited_listener->callers, self, caller_link);
	self->awaited_listener = NULL;
}

void tcp_fail_attempt(struct socket *socket, int error)
{
	struct tcp_socket *self = tcp_of(socket);
	stop_calling(self);
	relay_detach(socket, false);
	inet_disconnect(&self->inet);
	socket->error = error;
	socket->read_shut = socket->write_shut = true;
	socket_wake(socket, SOCKET_ALL_EVENTS);
}

static void establish(struct tcp_socket *client, struct tcp_socket *listener)
{
	struct socket *socket;
	stop_calling(client);
	const int error = socket_new_pending(&listener->inet.socket, &socket);
	if (error < 0) {
		tcp_fail_attempt(&client->inet.socket, error);
		return;
	}
	struct inet_socket *server = inet_of(socket);
	server->options = listener->inet.options;
	server->local = client->inet.remote;
	server->remote = client->inet.local;
	inet_share_port(server, &listener->inet);
	stream_link(&client->inet.socket, socket);
	socket_wake(&client->inet.socket, LX_POLL_WRITABLE);
}

static void admit_callers(struct socket *listener)
{
	struct tcp_socket *self = tcp_of(listener);
	while (!TAILQ_EMPTY(&self->callers) && !socket_backlog_is_full(listener))
		establish(TAILQ_FIRST(&self->callers), self);
	relay_pull(listener);
}

/* Leaves its peer, its callers or the listener that it calls. */
static void leave_others(struct socket *socket, bool aborts)
{
	struct tcp_socket *self = tcp_of(socket);
	uncork(self);
	stop_calling(self);
	inet_stop_receiving(&self->inet);
	relay_detach(socket, aborts || socket->state == SOCKET_LISTENING);
	while (!TAILQ_EMPTY(&self->callers))
		tcp_fail_attempt(&TAILQ_FIRST(&self->callers)->inet.socket, -ECONNREFUSED);
	struct socket *peer = TAKE(socket->peer);
	if (!peer)
		return;
	peer->peer = NULL;
	if (aborts)
		tcp_receive_reset(peer, -ECONNRESET);
	else
		tcp_receive_fin(peer);
}

static void tcp_close(struct socket *socket)
{
	const struct lx_linger *linger = &socket->options.linger;
	leave_others(socket, stream_readable_bytes(socket) > 0 || !socket->file ||
	                             (linger->enabled && linger->seconds == 0));
	inet_release_port(inet_of(socket));
}

/* Makes it as good as new, but for what it was bound to. */
static void tcp_disconnect(struct socket *socket)
{
	struct tcp_socket *self = tcp_of(socket);
	socket_drop_pending(socket);
	leave_others(socket, true);
	inet_disconnect(&self->inet);
	socket->urgent = NULL;
	packet_queue_clear(&socket->received);
	socket->read_shut = socket->write_shut = false;
	self->has_fin = self->was_reset = self->unreported = false;
	socket_wake(socket, SOCKET_ALL_EVENTS);
}

/* A refusal comes back later, as from a peer. What a route or a rule forbids is the call's own error. */
static int call_outside(struct socket *socket, const struct route *route)
{
	const int error = tcp_outside_connect(socket, route);
	if (error == -ECONNREFUSED) {
		tcp_fail_attempt(socket, error);
		return 0;
	}
	if (error < 0) {
		inet_disconnect(inet_of(socket));
		tcp_of(socket)->unreported = false;
	}
	return error;
}

static int begin_attempt(struct socket *socket, const struct socket_address *address)
{
	struct tcp_socket *self = tcp_of(socket);
	struct inet_socket *inet = &self->inet;
	struct route route;
	TRY(inet_route(inet, address, &route));
	TRY(inet_ensure_port(inet));
	inet->local.address = route.source;
	inet->remote = route.destination;
	socket->state = SOCKET_CONNECTING;
	socket->error = 0;
	socket->read_shut = socket->write_shut = false;
	self->unreported = true;

	struct inet_socket *listener =
	        route.is_remote ? NULL : inet_find_receiver(socket, &inet->local, &inet->remote);
	if (!listener)
		return call_outside(socket, &route);
	self->awaited_listener = tcp_of(&listener->socket);
	TAILQ_INSERT_TAIL(&self->awaited_listener->callers, self, caller_link);
	admit_callers(&listener->socket);
	return 0;
}

static int finish_attempt(struct task *task, struct socket *socket, int if_unfinished)
{
	struct socket_timeout timeout = {.length_ns = socket->options.send_timeout_ns};
	while (socket->state == SOCKET_CONNECTING) {
		const int result = socket_wait(task, socket, &socket->waiters, LX_POLLOUT, &timeout);
		TRY(result == -EAGAIN ? if_unfinished : result);
	}
	tcp_of(socket)->unreported = false;
	if (socket->state != SOCKET_IDLE)
		return 0;
	socket->read_shut = socket->write_shut = false;
	TRY(socket_take_error(socket));
	return -ECONNABORTED;
}

static int tcp_connect(struct task *task, struct socket *socket, const struct socket_address *address)
{
	if (address->length < sizeof address->family)
		return -EINVAL;
	if (address->family == LX_AF_UNSPEC) {
		tcp_disconnect(socket);
		return 0;
	}
	if (tcp_of(socket)->unreported)
		return finish_attempt(task, socket, -EALREADY);
	if (socket->state != SOCKET_IDLE)
		return -EISCONN;
	TRY(begin_attempt(socket, address));
	return socket->file->flags & LX_O_NONBLOCK ? -EINPROGRESS
	                                           : finish_attempt(task, socket, -EINPROGRESS);
}

static int tcp_listen(UNUSED struct task *task, struct socket *socket)
{
	struct inet_socket *inet = inet_of(socket);
	if (tcp_of(socket)->unreported)
		return -EINVAL;
	if (!inet->port)
		TRY(inet_bind_port(inet, 0));
	TRY(inet_start_receiving(inet));
	const int error = tcp_outside_listen(socket);
	if (error < 0 && socket->state != SOCKET_LISTENING)
		inet_stop_receiving(inet);
	return error;
}

static int tcp_name(const struct socket *socket, enum socket_name which, struct socket_address *out)
{
	const struct inet_socket *inet = inet_of(socket);
	if (which == NAME_OF_PEER && (socket->state != SOCKET_CONNECTED || tcp_state(socket) == LX_TCP_CLOSE))
		return -ENOTCONN;
	*out = inet_show(socket, which != NAME_OF_SELF ? &inet->remote : &inet->local);
	return 0;
}

static int tcp_shutdown(struct socket *socket, bool reading, bool writing)
{
	const enum lx_tcp_state state = tcp_state(socket);
	if (state == LX_TCP_CLOSE)
		return -ENOTCONN;
	if (state == LX_TCP_LISTEN || state == LX_TCP_SYN_SENT) {
		if (reading || state == LX_TCP_SYN_SENT)
			tcp_disconnect(socket);
		return 0;
	}
	if (writing)
		uncork(tcp_of(socket));
	if (writing && !socket->write_shut && socket->peer)
		tcp_receive_fin(socket->peer);
	if (writing && !socket->write_shut && socket->relay)
		relay_send_end(socket);
	socket->read_shut |= reading;
	socket->write_shut |= writing;
	socket_wake(socket, SOCKET_ALL_EVENTS);
	return 0;
}

static long tcp_send(struct socket *socket, struct message *message)
{
	struct io *io = message->io;
	if (message->flags & LX_MSG_FASTOPEN)
		return -EOPNOTSUPP;
	if (io->done == 0)
		TRY(socket_take_error(socket));
	if (socket->state == SOCKET_CONNECTING)
		return -EAGAIN;
	if (socket->state != SOCKET_CONNECTED || socket->write_shut)
		return -EPIPE;
	if (socket->relay)
		return tcp_outside_send(socket, message);
	if (socket->peer && joins_cork(tcp_of(socket), message))
		return cork(tcp_of(socket), io);
	uncork(tcp_of(socket));
	if (socket->peer) {
		const long count = TRY(stream_send(socket, message));
		net_count_packet(socket->net, count);
		return count;
	}
	/* The peer has closed. A sender learns of that from the reset that its data brings back. */
	if (io->remaining > 0)
		tcp_receive_reset(socket, -ECONNRESET);
	return io_skip(io, socket->options.send_bytes);
}

static long tcp_receive(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_ERRQUEUE)
		return -EAGAIN;
	if (socket->state == SOCKET_LISTENING || (socket->state == SOCKET_IDLE && !socket->read_shut))
		return -ENOTCONN;
	return stream_receive(socket, message);
}

static int tcp_set_option(struct socket *socket, struct option *option)
{
	TRY(inet_set_option(socket, option));
	const struct inet_options *options = &inet_of(socket)->options;
	const bool pushes = option->name == LX_TCP_CORK ? !options->cork
	                                                : option->name == LX_TCP_NODELAY && options->no_delay;
	if (option->level == LX_IPPROTO_TCP && pushes)
		uncork(tcp_of(socket));
	return 0;
}

const struct socket_operations tcp_operations = {
        .size = sizeof(struct tcp_socket),
        .init = tcp_init,
        .close = tcp_close,
        .bind = inet_bind,
        .connect = tcp_connect,
        .name = tcp_name,
        .send = tcp_send,
        .receive = tcp_receive,
        .poll = stream_poll,
        .listen = tcp_listen,
        .backlog_changed = admit_callers,
        .shutdown = tcp_shutdown,
        .set_option = tcp_set_option,
        .get_option = inet_get_option,
};
