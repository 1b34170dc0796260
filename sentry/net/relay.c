#include "sentry/net/relay.h"

#include <poll.h>
#include <sys/epoll.h>

#include "base/memory.h"

/* After this many, other sockets get a turn. */
#define PULL_MAX_FRAMES 256
/* About what the host charges for a frame beyond its bytes. */
#define FRAME_OVERHEAD_BYTES KIB

/* Used, under the kernel lock, only between two blocking points. */
static uint8_t arriving[FRAME_PAYLOAD_MAX_BYTES];
static uint8_t leaving[FRAME_PAYLOAD_MAX_BYTES];

/*
 * Room is asked about only while it is lacking, or the Gofer's every read would wake a thread here. Whatever
 * is ready by now is reported once more.
 */
static int watch_renew(struct relay *relay)
{
	host_watch_remove(&relay->watch);
	return host_watch_add(&relay->watch, EPOLLIN | EPOLLET | (relay->writable ? 0 : EPOLLOUT));
}

void relay_abort(uint64_t channel)
{
	struct network_reply reply;
	IGNORE(network_call(&(struct network_request){NETWORK_ABORT, .channel = channel}, &reply, NULL));
}

static void channel_close(struct relay *relay)
{
	host_watch_remove(&relay->watch);
	host_close(relay->watch.fd);
	relay->watch.fd = -1;
	relay->readable = false;
	relay->writable = true;
	relay->is_full = false;
	relay->unprobed_bytes = 0;
}

void relay_detach(struct socket *socket, bool aborts)
{
	struct relay *relay = TAKE(socket->relay);
	if (!relay)
		return;
	if (aborts && relay->watch.fd >= 0)
		relay_abort(relay->channel);
	channel_close(relay);
	memory_free(relay);
}

bool relay_is_crowded(const struct socket *socket)
{
	if (socket->state == SOCKET_LISTENING)
		return socket_backlog_is_full(socket);
	return socket->type == LX_SOCK_STREAM &&
	       socket->received.charged_bytes >= socket->relay->window_bytes;
}

static int room_await(struct relay *relay)
{
	if (!relay->writable)
		return 0;
	relay->writable = false;
	return watch_renew(relay);
}

bool relay_is_writable(const struct socket *socket)
{
	struct relay *relay = socket->relay;
	if (!relay->writable || relay->unprobed_bytes < relay->window_bytes / 2)
		return relay->writable;
	struct pollfd room = {.fd = relay->watch.fd, .events = POLLOUT};
	if (host_call(SYS_ppoll, &room, 1, &(struct timespec){0}, NULL) == 0)
		return room_await(relay) < 0;
	relay->unprobed_bytes = 0;
	return true;
}

static int queue_data(struct socket *socket, struct bytes data)
{
	if (socket->type != LX_SOCK_STREAM || socket->state != SOCKET_CONNECTED)
		return -EBADMSG;
	struct packet *packet = packet_of_bytes(data);
	if (!packet)
		return -ENOBUFS;
	packet_queue_append(&socket->received, packet);
	socket_wake(socket, LX_POLL_READABLE);
	return 0;
}

static void pull_one(struct socket *socket)
{
	struct relay *relay = socket->relay;
	struct frame frame;
	OWNED(host_fd) attached = {-1};
	int error = frame_receive(relay->watch.fd, arriving, &frame, &attached);
	relay->readable = error != -EAGAIN;
	if (error == 0 && frame.kind != FRAME_DATA) {
		relay->handle(socket, &frame, &attached);
		return;
	}
	if (error == 0)
		error = queue_data(socket, frame.payload);
	if (error == 0 || error == -EAGAIN)
		return;
	if (error != -EPIPE)
		relay_abort(relay->channel);
	channel_close(relay);
	relay->handle(socket, NULL, NULL);
}

/* Once the Gofer has hung up, the rest is bounded by the channel's buffer, and its end is news. */
void relay_pull(struct socket *socket)
{
	for (unsigned count = 0; socket->relay && socket->relay->readable; count++) {
		if (relay_is_crowded(socket) && !socket->relay->has_hung_up)
			return;
		if (count == PULL_MAX_FRAMES && watch_renew(socket->relay) == 0)
			return;
		pull_one(socket);
	}
}

static void relay_ready(struct host_watch *watch, uint32_t events)
{
	struct relay *relay = CONTAINER_OF(watch, struct relay, watch);
	struct socket *socket = relay->socket;
	relay->readable |= (events & (EPOLLIN | EPOLLERR | EPOLLHUP)) != 0;
	relay->has_hung_up |= (events & EPOLLHUP) != 0;
	if (!relay->writable && (events & (EPOLLOUT | EPOLLERR | EPOLLHUP))) {
		relay->writable = true;
		relay->is_full = false;
		IGNORE(watch_renew(relay));
		if (relay->owes_end)
			relay_send_end(socket);
		socket_wake(socket, LX_POLL_WRITABLE);
	}
	relay_pull(socket);
}

int relay_attach(struct socket *socket, struct host_fd *end, uint64_t channel, uint32_t window_bytes,
                 frame_handler *handle)
{
	SCOPED struct relay *relay = end->number >= 0 ? memory_new(struct relay) : NULL;
	if (relay)
		*relay = (struct relay){.watch = {end->number, relay_ready},
		                        .socket = socket,
		                        .handle = handle,
		                        .channel = channel,
		                        .window_bytes =
		                                MIN(MAX(window_bytes, WINDOW_MIN_BYTES), WINDOW_MAX_BYTES),
		                        .writable = true};
	if (!relay || watch_renew(relay) < 0) {
		relay_abort(channel);
		return end->number < 0 ? -ENFILE : -ENOBUFS;
	}
	host_fd_take(end);
	socket->relay = TAKE(relay);
	return 0;
}

int relay_request(struct socket *socket, const struct network_request *request, frame_handler *handle,
                  struct network_reply *reply)
{
	OWNED(host_fd) end = {-1};
	TRY(network_call(request, reply, &end));
	return relay_attach(socket, &end, reply->channel, reply->window_bytes, handle);
}

int relay_send_frame(struct socket *socket, const struct frame *frame)
{
	struct relay *relay = socket->relay;
	if (relay->watch.fd < 0)
		return -EPIPE;
	if (relay->is_full)
		return -EAGAIN;
	const int error = frame_send(relay->watch.fd, frame, -1);
	relay->unprobed_bytes += frame->payload.length + FRAME_OVERHEAD_BYTES;
	if (error != -EAGAIN)
		return error == 0 || error == -EPIPE ? error : -ENOBUFS;
	relay->is_full = true;
	return room_await(relay) < 0 ? -ENOBUFS : -EAGAIN;
}

static long send_piece(struct socket *socket, struct io *io)
{
	if (socket->relay->is_full)
		return -EAGAIN;
	struct io ahead = *io;
	const size_t length = TRY(io_get(&ahead, leaving, MIN(socket->relay->window_bytes, sizeof leaving)));
	TRY(relay_send_frame(socket, &(struct frame){FRAME_DATA, .payload = {leaving, length}}));
	*io = ahead;
	return (long)length;
}

long relay_send(struct socket *socket, struct io *io)
{
	long total = 0;
	while (io->remaining > 0) {
		const long count = send_piece(socket, io);
		if (count < 0)
			return total > 0 ? total : count;
		total += count;
	}
	return total;
}

void relay_send_end(struct socket *socket)
{
	socket->relay->owes_end = relay_send_frame(socket, &(struct frame){.kind = FRAME_END}) == -EAGAIN;
}
