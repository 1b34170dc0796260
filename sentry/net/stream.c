#include "sentry/net/stream.h"

#include "base/math.h"
#include "sentry/net/relay.h"
#include "sentry/time/clock.h"

#define PIECE_MAX_BYTES (64 * KIB)
/* A piece that joins a backlog has this much capacity, so that further small sends can share it. */
#define PIECE_SHARED_BYTES (2 * KIB)

static uint64_t stream_limit(const struct socket *socket)
{
	const bool has_window = socket->family != LX_AF_UNIX;
	return (uint64_t)socket->options.send_bytes + (has_window ? socket->peer->options.receive_bytes : 0);
}

bool stream_has_room(const struct socket *socket)
{
	return socket->peer->received.charged_bytes < stream_limit(socket);
}

static bool stream_is_writable(const struct socket *socket)
{
	if (socket->relay)
		return relay_is_writable(socket);
	return !socket->peer || socket->peer->received.charged_bytes <= stream_limit(socket) / 2;
}

/* Whether its sender must wait until it has been read from. */
static bool stream_is_crowded(const struct socket *socket)
{
	return socket->relay ? relay_is_crowded(socket) : socket->peer && !stream_is_writable(socket->peer);
}

void stream_link(struct socket *first, struct socket *second)
{
	first->peer = second;
	second->peer = first;
	first->state = second->state = SOCKET_CONNECTED;
}

/* The last queued piece, if `length` more bytes of this message can join it. */
static struct packet *joinable_piece(const struct socket *receiver, const struct message *message,
                                     size_t length)
{
	struct packet *last = TAILQ_LAST(&receiver->received.packets, packet_list);
	if (!last || last->rights || message->rights || last == receiver->urgent)
		return NULL;
	return last->capacity - last->end >= length && sender_equal(&last->sender, &message->sender) ? last
	                                                                                             : NULL;
}

static long append_piece(struct socket *receiver, struct message *message, size_t length, bool alone)
{
	struct packet *last = alone ? NULL : joinable_piece(receiver, message, length);
	if (last) {
		const long count = TRY(io_get(message->io, last->bytes + last->end, length));
		last->end += count;
		receiver->received.unread_bytes += count;
		return count;
	}
	const bool shares = receiver->received.count > 0 && !message->rights && !alone;
	OWNED(packet) *piece = packet_new(shares ? MAX(length, PIECE_SHARED_BYTES) : length);
	if (!piece)
		return -ENOBUFS;
	const long count = TRY(io_get(message->io, piece->bytes, length));
	piece->end = count;
	piece->rights = TAKE(message->rights);
	sender_assign(&piece->sender, &message->sender);
	packet_queue_append(&receiver->received, TAKE(piece));
	return count;
}

/* An earlier urgent byte becomes plain data, unless it has been read. */
static long append_urgent(struct socket *receiver, struct message *message)
{
	/* The byte may be dropped in passing, which must not close a file: that could be either socket's. */
	if (message->rights)
		return -EOPNOTSUPP;
	TRY(append_piece(receiver, message, 1, true));
	if (receiver->urgent && receiver->urgent_was_read)
		packet_queue_drop(&receiver->received, receiver->urgent);
	receiver->urgent = TAILQ_LAST(&receiver->received.packets, packet_list);
	receiver->urgent_was_read = false;
	if (receiver->file)
		file_signal_urgent(receiver->file);
	socket_wake(receiver, LX_POLL_READABLE | LX_POLLPRI);
	return 1;
}

long stream_send(struct socket *socket, struct message *message)
{
	const size_t urgent_bytes = message->flags & LX_MSG_OOB ? 1 : 0;
	const size_t remaining = message->io->remaining;
	if (remaining == 0)
		return 0;
	if (!stream_has_room(socket))
		return -EAGAIN;
	if (remaining == urgent_bytes)
		return append_urgent(socket->peer, message);

	const size_t piece_bytes = MIN(PIECE_MAX_BYTES, stream_limit(socket) / 2);
	long total = 0;
	long count = 0;
	while (count >= 0 && message->io->remaining > urgent_bytes && stream_has_room(socket)) {
		count = append_piece(socket->peer, message,
		                     MIN(message->io->remaining - urgent_bytes, piece_bytes), false);
		total += MAX(count, 0);
	}
	if (total == 0)
		return count;
	socket_wake(socket->peer, LX_POLL_READABLE);
	return total;
}

static bool skips_urgent(const struct socket *socket)
{
	return socket->urgent && !socket->options.urgent_inline;
}

uint64_t stream_readable_bytes(const struct socket *socket)
{
	return socket->received.unread_bytes - skips_urgent(socket);
}

static long receive_urgent(struct socket *socket, struct message *message)
{
	if (!skips_urgent(socket) || socket->urgent_was_read)
		return -EINVAL;
	socket->urgent_was_read = !(message->flags & LX_MSG_PEEK);
	message->result_flags |= LX_MSG_OOB | (message->io->remaining == 0 ? LX_MSG_TRUNC : 0);
	return io_put(message->io, socket->urgent->bytes, 1);
}

static void drop_piece(struct socket *socket, struct packet *piece)
{
	if (piece == socket->urgent)
		socket->urgent = NULL;
	packet_queue_drop(&socket->received, piece);
}

/* A read that has begun stops at the urgent mark, and where it would mix the credentials of two senders. */
static bool starts_new_read(const struct socket *socket, const struct message *message,
                            const struct packet *piece)
{
	if (message->io->done == 0)
		return false;
	const bool tells_sender = socket->options.pass_credentials || socket->options.pass_pidfd;
	return piece == socket->urgent || (tells_sender && !sender_equal(&piece->sender, &message->sender));
}

static long take_piece(struct socket *socket, struct message *message, struct packet *piece)
{
	struct io *io = message->io;
	const uint32_t length = packet_length(piece);
	const bool discards = (message->flags & LX_MSG_TRUNC) && socket->family != LX_AF_UNIX;
	const long count =
	        discards ? (long)io_skip(io, length) : TRY(io_put(io, piece->bytes + piece->start, length));
	message->at_boundary = piece->rights || count < length;
	TRY(message_take_envelope(message, piece));
	if (message->flags & LX_MSG_PEEK)
		return count;
	piece->start += count;
	socket->received.unread_bytes -= count;
	if (packet_length(piece) == 0)
		drop_piece(socket, piece);
	return count;
}

static long take_pieces(struct socket *socket, struct message *message)
{
	long total = 0;
	struct packet *piece;
	struct packet *next;
	TAILQ_FOREACH_SAFE (piece, &socket->received.packets, link, next) {
		message->at_boundary = message->at_boundary || starts_new_read(socket, message, piece);
		if (message->at_boundary)
			break;
		if (piece == socket->urgent && skips_urgent(socket)) {
			if (!(message->flags & LX_MSG_PEEK))
				drop_piece(socket, piece);
			continue;
		}
		const long count = take_piece(socket, message, piece);
		if (count < 0)
			return total > 0 ? total : count;
		total += count;
		if (message->io->remaining == 0)
			break;
	}
	return total;
}

/* How much must be queued before a receive goes ahead. */
static uint64_t awaited_bytes(const struct socket *socket, const struct message *message)
{
	const bool is_final = socket->read_shut || socket->error || (!socket->peer && !socket->relay) ||
	                      stream_is_crowded(socket);
	if (is_final || (message->flags & LX_MSG_DONTWAIT) || message->io->done > 0)
		return 1;
	const uint32_t peeks_all = LX_MSG_PEEK | LX_MSG_WAITALL;
	const uint64_t wanted = MAX(message->io->remaining, 1);
	return (message->flags & peeks_all) == peeks_all
	               ? wanted
	               : MIN(wanted, (uint64_t)socket->options.low_water_bytes);
}

long stream_receive(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_OOB)
		return receive_urgent(socket, message);
	if (stream_readable_bytes(socket) < awaited_bytes(socket, message)) {
		/* EPIPE is for senders. Another error waits for a call that has no data to report. */
		if (socket->error && socket->error != -EPIPE && message->io->done == 0)
			return socket_take_error(socket);
		return socket->read_shut ? 0 : -EAGAIN;
	}
	const bool was_writable = !socket->peer || stream_is_writable(socket->peer);
	const long count = take_pieces(socket, message);
	if (!was_writable && stream_is_writable(socket->peer))
		socket_wake(socket->peer, LX_POLL_WRITABLE);
	relay_pull(socket);
	return count;
}

static uint32_t shutdown_events(const struct socket *socket)
{
	return (socket->error ? LX_POLLERR : 0) | (socket->read_shut ? LX_POLL_READABLE | LX_POLLRDHUP : 0) |
	       (socket->read_shut && socket->write_shut ? LX_POLLHUP : 0);
}

static bool stream_is_readable(const struct socket *socket)
{
	if (socket->type != LX_SOCK_STREAM)
		return socket->received.count > 0;
	const bool has_low_water = socket->family != LX_AF_UNIX && !stream_is_crowded(socket);
	return stream_readable_bytes(socket) >=
	       (has_low_water ? (uint64_t)socket->options.low_water_bytes : 1);
}

uint32_t stream_poll(struct socket *socket)
{
	uint32_t events = shutdown_events(socket);
	if (socket->state == SOCKET_LISTENING || socket->state == SOCKET_CONNECTING)
		return events | (socket->pending_count > 0 ? LX_POLL_READABLE : 0);
	if (socket->state == SOCKET_IDLE)
		events |= LX_POLLHUP;
	if (stream_is_readable(socket))
		events |= LX_POLL_READABLE;
	if (socket->urgent && !socket->urgent_was_read)
		events |= LX_POLLPRI;
	if (socket->write_shut || stream_is_writable(socket))
		events |= LX_POLL_WRITABLE;
	return events;
}

void datagram_deliver(struct socket *receiver, struct packet *packet)
{
	if (receiver->options.timestamp || receiver->options.timestamp_ns)
		packet->time_ns = realtime_now_ns();
	packet_queue_append(&receiver->received, packet);
	socket_wake(receiver, LX_POLL_READABLE);
}

static void add_timestamp(const struct socket *socket, struct message *message, const struct packet *packet)
{
	if (!socket->options.timestamp && !socket->options.timestamp_ns)
		return;
	const int64_t time_ns = packet->time_ns ? packet->time_ns : realtime_now_ns();
	const struct lx_timespec precise = timespec_from_ns(time_ns);
	const struct lx_timeval coarse = timeval_from_ns(time_ns);
	if (socket->options.timestamp_ns)
		message_add_note(message, LX_SOL_SOCKET, LX_SO_TIMESTAMPNS, &precise, sizeof precise);
	else
		message_add_note(message, LX_SOL_SOCKET, LX_SO_TIMESTAMP, &coarse, sizeof coarse);
}

long datagram_take(struct packet_queue *queue, const struct socket *socket, struct message *message)
{
	struct packet *packet = packet_queue_first(queue);
	const size_t length = packet_length(packet);
	const size_t copied = MIN(length, message->io->remaining);
	if (copied < length)
		message->result_flags |= LX_MSG_TRUNC;
	add_timestamp(socket, message, packet);
	int result = io_put_all(message->io, packet->bytes, copied);
	if (result == 0)
		result = message_take_envelope(message, packet);
	if (!(message->flags & LX_MSG_PEEK))
		packet_queue_drop(queue, packet);
	TRY(result);
	return message->flags & LX_MSG_TRUNC ? length : copied;
}

int datagram_nothing_queued(struct socket *socket, const struct message *message)
{
	TRY(socket_take_error(socket));
	const bool would_wait = socket->type == LX_SOCK_SEQPACKET || !(message->flags & LX_MSG_DONTWAIT);
	return socket->read_shut && would_wait ? 0 : -EAGAIN;
}

uint32_t datagram_poll(const struct socket *socket)
{
	return shutdown_events(socket) | (socket->received.count > 0 ? LX_POLL_READABLE : 0);
}
