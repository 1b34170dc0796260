/* AF_UNIX connections and datagrams. */
#include "sentry/net/unix.h"

#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/net/relay.h"
#include "sentry/net/stream.h"

/* A datagram must be this much smaller than the send buffer. */
#define DATAGRAM_OVERHEAD_BYTES 32
#define DATAGRAM_MAX_BYTES (4 * MIB)

/* When the peer closes it takes the waiter out of its queue, and then wakes it. */
static void peer_room_changed(struct waiter *waiter, UNUSED uint32_t events)
{
	struct socket *socket = &CONTAINER_OF(waiter, struct unix_socket, peer_room)->socket;
	if (!waiter->queue)
		socket->peer = NULL;
	socket_wake(socket, LX_POLL_WRITABLE);
}

static void unix_init(struct socket *socket)
{
	struct unix_socket *self = unix_of(socket);
	self->name = (struct socket_address){.length = sizeof self->name.family, .family = LX_AF_UNIX};
	self->peer_room = (struct waiter){.events = WAIT_ANY_EVENT, .callback = peer_room_changed};
}

static void unix_close(struct socket *socket)
{
	relay_detach(socket, false);
	unix_unbind(socket);
	wait_queue_remove(&unix_of(socket)->peer_room);
	wait_queue_close(&unix_of(socket)->room);
	struct socket *peer = socket->peer;
	if (peer && socket->type != LX_SOCK_DGRAM) {
		unix_of(peer)->peer_name = unix_of(socket)->name;
		peer->peer = NULL;
		peer->read_shut = peer->write_shut = true;
		if (socket->received.count > 0 || !socket->file)
			peer->error = -ECONNRESET;
		socket_wake(peer, SOCKET_ALL_EVENTS);
	}
	rights_collect_later();
}

static const struct socket_address *peer_name(const struct socket *socket)
{
	return socket->peer ? &unix_of(socket->peer)->name : &unix_of(socket)->peer_name;
}

static int unix_name(const struct socket *socket, enum socket_name which, struct socket_address *out)
{
	if (which != NAME_OF_SELF && socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	*out = which != NAME_OF_SELF ? *peer_name(socket) : unix_of(socket)->name;
	return 0;
}

static void set_peer_identity(struct socket *socket, struct pid *pid, const struct cred *cred)
{
	OWNED(pid) *old_pid UNUSED = socket->peer_pid;
	OWNED(cred) *old_cred UNUSED = socket->peer_cred;
	socket->peer_pid = pid_ref(pid);
	socket->peer_cred = cred_ref(cred);
}

static void announce_room(struct socket *socket)
{
	struct unix_socket *self = unix_of(socket);
	if (self->room_is_awaited) {
		self->room_is_awaited = false;
		wait_queue_wake(&self->room, WAIT_ANY_EVENT);
	}
}

static int unix_shutdown(struct socket *socket, bool reading, bool writing)
{
	if (writing && !socket->write_shut && socket->relay)
		relay_send_end(socket);
	socket->read_shut |= reading;
	socket->write_shut |= writing;
	socket_wake(socket, SOCKET_ALL_EVENTS);
	announce_room(socket);
	if (socket->peer && socket->type != LX_SOCK_DGRAM) {
		socket->peer->write_shut |= reading;
		socket->peer->read_shut |= writing;
		socket_wake(socket->peer, SOCKET_ALL_EVENTS);
	}
	return 0;
}

/* Connections */

static void connection_pair(struct task *task, struct socket *first, struct socket *second)
{
	stream_link(first, second);
	set_peer_identity(first, task->process->pid, task->cred);
	set_peer_identity(second, task->process->pid, task->cred);
}

/* A listener keeps its own identity where others keep their peer's, for those who connect to it. */
static int connection_listen(struct task *task, struct socket *socket)
{
	if (!unix_has_name(socket))
		return -EINVAL;
	set_peer_identity(socket, task->process->pid, task->cred);
	return 0;
}

static int find_listener_with_room(struct task *task, struct socket *socket,
                                   const struct socket_address *address, struct socket **out)
{
	struct socket_timeout timeout = {.length_ns = socket->options.send_timeout_ns};
	for (;;) {
		struct socket *listener;
		TRY(unix_find(task, socket, address, &listener));
		if (listener->state != SOCKET_LISTENING || listener->read_shut)
			return -ECONNREFUSED;
		if (!socket_backlog_is_full(listener)) {
			*out = listener;
			return 0;
		}
		unix_of(listener)->room_is_awaited = true;
		TRY(socket_wait(task, socket, &unix_of(listener)->room, WAIT_ANY_EVENT, &timeout));
	}
}

static int connection_connect(struct task *task, struct socket *socket, const struct socket_address *address)
{
	TRY(unix_bind_if_needed(socket));
	struct socket *listener = NULL;
	const int error = find_listener_with_room(task, socket, address, &listener);
	if (error < 0)
		return error == -ECONNREFUSED ? unix_outside_connect(task, socket, address) : error;
	if (socket->state != SOCKET_IDLE)
		return socket->state == SOCKET_CONNECTED ? -EISCONN : -EINVAL;

	struct socket *server;
	TRY(socket_new_pending(listener, &server));
	server->options.send_timeout_ns = server->options.receive_timeout_ns = 0;
	unix_of(server)->name = unix_of(listener)->name;
	stream_link(socket, server);
	set_peer_identity(server, task->process->pid, task->cred);
	set_peer_identity(socket, listener->peer_pid, listener->peer_cred);
	return 0;
}

static int check_connection_sendable(const struct socket *socket)
{
	if (socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	return socket->write_shut || !socket->peer || socket->peer->read_shut ? -EPIPE : 0;
}

static long byte_stream_send(struct socket *socket, struct message *message)
{
	if (message->address.length > 0)
		return socket->state == SOCKET_CONNECTED ? -EISCONN : -EOPNOTSUPP;
	if ((message->flags & LX_MSG_OOB) && message->io->remaining == 0)
		return -EOPNOTSUPP;
	if (socket->relay && (message->rights || (message->flags & LX_MSG_OOB)))
		return -EOPNOTSUPP;
	if (socket->relay)
		return socket->write_shut ? -EPIPE : relay_send(socket, message->io);
	TRY(check_connection_sendable(socket));
	return stream_send(socket, message);
}

static long byte_stream_receive(struct socket *socket, struct message *message)
{
	if (socket->state != SOCKET_CONNECTED)
		return -EINVAL;
	const long count = TRY(stream_receive(socket, message));
	if (message->has_sender && peer_name(socket)->length > sizeof message->address.family)
		message->address = *peer_name(socket);
	return count;
}

/* Records: datagrams, and the packets of a sequenced connection */

static int check_record(const struct socket *socket, const struct message *message)
{
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	const size_t length = message->io->remaining;
	return length + DATAGRAM_OVERHEAD_BYTES > (size_t)socket->options.send_bytes ||
	                       length > DATAGRAM_MAX_BYTES
	               ? -EMSGSIZE
	               : 0;
}

static long deliver_record(struct socket *socket, struct socket *receiver, struct message *message)
{
	struct packet *packet;
	TRY(packet_from_io(message->io, &packet));
	if (unix_has_name(socket))
		packet->source = unix_of(socket)->name;
	sender_assign(&packet->sender, &message->sender);
	packet->rights = TAKE(message->rights);
	datagram_deliver(receiver, packet);
	return packet_length(packet);
}

static long receive_record(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	if (socket->type == LX_SOCK_SEQPACKET && socket->state != SOCKET_CONNECTED)
		return -ENOTCONN;
	if (socket->received.count == 0)
		return datagram_nothing_queued(socket, message);
	const long result = datagram_take(&socket->received, socket, message);
	announce_room(socket);
	if (socket->type == LX_SOCK_SEQPACKET && socket->peer && (stream_poll(socket->peer) & LX_POLLOUT))
		socket_wake(socket->peer, LX_POLL_WRITABLE);
	return result;
}

static long sequenced_send(struct socket *socket, struct message *message)
{
	TRY(socket_take_error(socket));
	TRY(check_connection_sendable(socket));
	TRY(check_record(socket, message));
	return stream_has_room(socket) ? deliver_record(socket, socket->peer, message) : -EAGAIN;
}

static void datagram_set_peer(struct socket *socket, struct socket *peer)
{
	struct unix_socket *self = unix_of(socket);
	wait_queue_remove(&self->peer_room);
	const bool leaves_peer = socket->state == SOCKET_CONNECTED && (!peer || socket->peer != peer);
	socket->peer = peer;
	socket->state = peer ? SOCKET_CONNECTED : SOCKET_IDLE;
	if (peer) {
		self->peer_name = unix_of(peer)->name;
		wait_queue_add(&unix_of(peer)->room, &self->peer_room);
	}
	/* This comes last: what is dropped may hold the only reference to the new peer. */
	if (leaves_peer) {
		packet_queue_clear(&socket->received);
		announce_room(socket);
	}
	socket_wake(socket, LX_POLL_WRITABLE);
}

static void datagram_pair(struct task *task, struct socket *first, struct socket *second)
{
	datagram_set_peer(first, second);
	datagram_set_peer(second, first);
	connection_pair(task, first, second);
}

static int check_accepts(const struct socket *receiver, const struct socket *sender)
{
	return receiver->state == SOCKET_CONNECTED && receiver->peer != sender ? -EPERM : 0;
}

static int datagram_connect(struct task *task, struct socket *socket, const struct socket_address *address)
{
	if (address->length < sizeof address->family)
		return -EINVAL;
	if (address->family == LX_AF_UNSPEC) {
		datagram_set_peer(socket, NULL);
		return 0;
	}
	TRY(unix_bind_if_needed(socket));
	struct socket *peer;
	TRY(unix_find(task, socket, address, &peer));
	TRY(check_accepts(peer, socket));
	datagram_set_peer(socket, peer);
	return 0;
}

/* If there is no room, the receiver is made to announce when there may be. */
static bool datagram_ask_for_room(const struct socket *sender, struct socket *receiver)
{
	const bool has_room = receiver->received.charged_bytes < (uint64_t)sender->options.send_bytes &&
	                      (receiver->peer == sender ||
	                       receiver->received.count <= (uint32_t)receiver->net->tunables.max_datagrams);
	unix_of(receiver)->room_is_awaited |= !has_room;
	return has_room;
}

static long datagram_send(struct socket *socket, struct message *message)
{
	if (message->address.length == 0 && socket->state != SOCKET_CONNECTED)
		return message->flags & LX_MSG_OOB ? -EOPNOTSUPP : -ENOTCONN;
	TRY(check_record(socket, message));
	TRY(unix_bind_if_needed(socket));
	if (socket->write_shut)
		return -EPIPE;

	struct socket *receiver = socket->peer;
	if (message->address.length > 0)
		TRY(unix_find(message->io->task, socket, &message->address, &receiver));
	if (!receiver) {
		datagram_set_peer(socket, NULL);
		return -ECONNREFUSED;
	}
	TRY(check_accepts(receiver, socket));
	if (receiver->read_shut)
		return -EPIPE;
	if (datagram_ask_for_room(socket, receiver))
		return deliver_record(socket, receiver, message);
	wait_queue_add(&unix_of(receiver)->room, &message->room);
	return -EAGAIN;
}

static uint32_t unix_datagram_poll(struct socket *socket)
{
	const bool writable = !socket->peer || datagram_ask_for_room(socket, socket->peer);
	return datagram_poll(socket) | (writable ? LX_POLL_WRITABLE : 0);
}

#define UNIX_OPERATIONS                                                                                      \
	.size = sizeof(struct unix_socket), .init = unix_init, .close = unix_close, .bind = unix_bind,       \
	.name = unix_name, .shutdown = unix_shutdown

#define CONNECTION_OPERATIONS                                                                                \
	.connect = connection_connect, .poll = stream_poll, .pair = connection_pair,                         \
	.listen = connection_listen, .backlog_changed = announce_room

const struct socket_operations unix_stream_operations = {
        UNIX_OPERATIONS,
        CONNECTION_OPERATIONS,
        .send = byte_stream_send,
        .receive = byte_stream_receive,
};

const struct socket_operations unix_sequenced_operations = {
        UNIX_OPERATIONS,
        CONNECTION_OPERATIONS,
        .send = sequenced_send,
        .receive = receive_record,
};

const struct socket_operations unix_datagram_operations = {
        UNIX_OPERATIONS,           .connect = datagram_connect, .send = datagram_send,
        .receive = receive_record, .poll = unix_datagram_poll,  .pair = datagram_pair,
};
