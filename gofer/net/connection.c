#include "gofer/net/connection.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/un.h>

#include "base/memory.h"
#include "gofer/net/conduit.h"
#include "gofer/net/context.h"
#include "gofer/net/dial.h"
#include "gofer/net/host_socket.h"
#include "gofer/net/names.h"
#include "gofer/net/report.h"

/* How much of what an aborted connection had sent is still passed on, in frames. */
#define LAST_FRAMES_MAX 1024

struct connection {
	struct channel channel;
	struct watch outside;
	struct conduit conduit;
	struct dial *dial; /* NULL once it is connected, as is the next */
	struct destination *destination;

	bool input_has_ended[INTERCEPTOR_SIDE_COUNT];
	bool output_has_ended[INTERCEPTOR_SIDE_COUNT];
	bool inside_is_closed; /* and all that it had sent has been read */
	bool is_unheard;       /* data has come for a channel that is closed */
	int error;             /* once set, only what is on its way to the workload still moves */
};

static struct connection *connection_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct connection, channel);
}

static void connection_free(struct connection *connection)
{
	dial_free(connection->dial);
	memory_free(connection->destination);
	conduit_cleanup(&connection->conduit);
	watch_close(&connection->outside);
	channel_close(&connection->channel);
	memory_free(connection);
}

DEFINE_OWNED(connection, connection_free)

/* The workload's sends fail from now on, while it can still read what had arrived. */
static void fail(struct connection *connection, int error)
{
	if (connection->error)
		return;
	connection->error = error;
	host_call(SYS_shutdown, connection->channel.inside.fd, SHUT_RD);
}

/* For a failure that is ours, and not the peer's: the peer is cut off at once. */
static void cut_off_if(struct connection *connection, int error)
{
	if (error >= 0)
		return;
	fail(connection, -ECONNRESET);
	host_socket_prepare_reset(connection->outside.fd);
	watch_close(&connection->outside);
	connection->input_has_ended[SIDE_OUTSIDE] = true;
}

/* Each of these four returns whether anything moved. */

static bool send_outside(struct connection *connection)
{
	struct watch *outside = &connection->outside;
	if (connection->error || connection->output_has_ended[SIDE_OUTSIDE])
		return false;
	if (conduit_output_has_ended(&connection->conduit, SIDE_OUTSIDE)) {
		host_call(SYS_shutdown, outside->fd, SHUT_WR);
		connection->output_has_ended[SIDE_OUTSIDE] = true;
		return true;
	}
	const struct bytes output = conduit_output(&connection->conduit, SIDE_OUTSIDE);
	if (output.length == 0 || !outside->writable)
		return false;
	const long sent = host_call(SYS_sendto, outside->fd, output.data, output.length, MSG_NOSIGNAL);
	outside->writable = sent != -EAGAIN;
	if (sent >= 0)
		cut_off_if(connection, conduit_output_taken(&connection->conduit, SIDE_OUTSIDE, sent));
	else if (sent != -EAGAIN)
		fail(connection, (int)sent);
	return sent != -EAGAIN;
}

static size_t frame_limit(const struct connection *connection)
{
	return MIN(connection->channel.window_bytes, FRAME_PAYLOAD_MAX_BYTES);
}

static bool send_inside(struct connection *connection)
{
	struct frame frame = {FRAME_DATA, .payload = conduit_output(&connection->conduit, SIDE_INSIDE)};
	frame.payload.length = MIN(frame.payload.length, frame_limit(connection));
	if (conduit_output_has_ended(&connection->conduit, SIDE_INSIDE) && !connection->error)
		frame.kind = FRAME_END;
	if (connection->output_has_ended[SIDE_INSIDE] ||
	    (frame.kind == FRAME_DATA && frame.payload.length == 0))
		return false;
	const int error = channel_send(&connection->channel, &frame, -1);
	if (error == -EAGAIN)
		return false;
	connection->is_unheard = error < 0 && frame.kind == FRAME_DATA;
	connection->output_has_ended[SIDE_INSIDE] = error < 0 || frame.kind == FRAME_END;
	if (error == 0 && frame.kind == FRAME_DATA)
		cut_off_if(connection,
		           conduit_output_taken(&connection->conduit, SIDE_INSIDE, frame.payload.length));
	return true;
}

static void feed(struct connection *connection, enum interceptor_side from, struct bytes input)
{
	connection->input_has_ended[from] = input.length == 0;
	cut_off_if(connection, conduit_feed(&connection->conduit, from, input));
	if (from == SIDE_INSIDE)
		send_outside(connection);
	else
		send_inside(connection);
	cut_off_if(connection,
	           conduit_keep(&connection->conduit, from == SIDE_INSIDE ? SIDE_OUTSIDE : SIDE_INSIDE));
}

static bool receive_inside(struct connection *connection)
{
	const bool discards = connection->error || connection->input_has_ended[SIDE_INSIDE];
	if (connection->inside_is_closed ||
	    (!discards && !conduit_wants_input(&connection->conduit, SIDE_INSIDE)))
		return false;
	struct frame frame;
	const int error = channel_receive(&connection->channel, &frame);
	if (error == -EAGAIN)
		return false;
	connection->inside_is_closed = error < 0;
	if (error < 0 ? error != -EPIPE : frame.kind != FRAME_DATA && frame.kind != FRAME_END)
		cut_off_if(connection, -EBADMSG);
	else if (!discards)
		feed(connection, SIDE_INSIDE, error < 0 ? (struct bytes){0} : frame.payload);
	return true;
}

static bool receive_outside(struct connection *connection)
{
	struct watch *outside = &connection->outside;
	if (connection->input_has_ended[SIDE_OUTSIDE] || (!outside->readable && !connection->error) ||
	    !conduit_wants_input(&connection->conduit, SIDE_OUTSIDE))
		return false;
	const long length = host_call(SYS_recvfrom, outside->fd, channel_scratch, frame_limit(connection), 0);
	outside->readable = length != -EAGAIN;
	if (length == -EAGAIN && !connection->error)
		return false;
	if (length < 0)
		fail(connection, (int)length);
	if (length <= 0 && connection->error)
		connection->input_has_ended[SIDE_OUTSIDE] = true;
	else
		feed(connection, SIDE_OUTSIDE, (struct bytes){channel_scratch, length});
	return true;
}

static bool move_outward(struct connection *connection)
{
	const bool has_sent = send_outside(connection);
	return receive_inside(connection) || has_sent;
}

static bool move_inward(struct connection *connection)
{
	const bool has_sent = send_inside(connection);
	return receive_outside(connection) || has_sent;
}

static void connection_abort(struct channel *channel)
{
	struct connection *connection = connection_of(channel);
	channel->inside.readable = true;
	for (int frames = 0; !connection->dial && frames < LAST_FRAMES_MAX && move_outward(connection);
	     frames++)
		continue;
	host_socket_prepare_reset(connection->outside.fd);
	connection_free(connection);
}

static bool is_finished(struct connection *connection)
{
	const struct conduit *conduit = &connection->conduit;
	if (!connection->error)
		return (connection->output_has_ended[SIDE_INSIDE] &&
		        connection->output_has_ended[SIDE_OUTSIDE]) ||
		       (connection->inside_is_closed && conduit_output(conduit, SIDE_OUTSIDE).length == 0);
	if (connection->channel.inside.has_hung_up)
		return true;
	const struct frame last = {FRAME_ERROR, .error = connection->error};
	return connection->input_has_ended[SIDE_OUTSIDE] &&
	       conduit_output(conduit, SIDE_INSIDE).length == 0 &&
	       channel_send(&connection->channel, &last, -1) != -EAGAIN;
}

static void relay(struct connection *connection)
{
	if (connection->outside.has_error) {
		connection->outside.has_error = false;
		const int error = host_socket_take_error(connection->outside.fd);
		if (error < 0)
			fail(connection, error);
	}
	bool has_moved = true;
	for (int step = 0; has_moved && step < TURN_MAX_STEPS && !connection->is_unheard; step++) {
		has_moved = move_outward(connection);
		has_moved |= move_inward(connection);
	}
	if (connection->is_unheard)
		connection_abort(&connection->channel);
	else if (is_finished(connection))
		connection_free(connection);
	else if (has_moved)
		actor_queue(&connection->channel.actor);
}

/* The workload's own writes decide when a segment leaves, and what the host queues is bounded too. */
static int tune(const struct connection *connection)
{
	const int socket = connection->outside.fd;
	TRY(host_option_set(socket, IPPROTO_TCP, TCP_NODELAY, 1));
	TRY(host_option_set(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, (int)connection->channel.window_bytes));
	return host_option_set(socket, SOL_SOCKET, SO_OOBINLINE, 1);
}

/* Outside a container, the host's addresses are none of the workload's business. */
static struct endpoint shown_source(const struct connection *connection)
{
	struct endpoint source = {0};
	if (context_is_container() && connection->destination->host.is_address)
		IGNORE(host_socket_name(connection->outside.fd, &source));
	return source;
}

static int establish(struct connection *connection)
{
	TRY(dial_advance(connection->dial));
	TRY(tune(connection));
	TRY(conduit_guard(&connection->conduit, connection->destination));
	TRY(channel_send(&connection->channel,
	                 &(struct frame){FRAME_CONNECTED, .local = shown_source(connection)}, -1));
	if (dial_early_reset(connection->dial) < 0)
		fail(connection, dial_early_reset(connection->dial));
	dial_free(TAKE(connection->dial));
	memory_free(TAKE(connection->destination));
	return 0;
}

static void connection_act(struct channel *channel)
{
	struct connection *connection = connection_of(channel);
	const int error = !connection->dial             ? 0
	                  : channel->inside.has_hung_up ? -EPIPE
	                                                : establish(connection);
	if (error == 0) {
		relay(connection);
	} else if (error != -EAGAIN) {
		IGNORE(channel_send(channel, &(struct frame){FRAME_ERROR, .error = error}, -1));
		connection_free(connection);
	}
}

static int connection_set_option(struct channel *channel, enum network_option option, int32_t value)
{
	static const struct {
		int level;
		int name;
	} host_options[NETWORK_OPTION_COUNT] = {
	        [NETWORK_KEEP_ALIVE] = {SOL_SOCKET, SO_KEEPALIVE},
	        [NETWORK_KEEP_IDLE_SECONDS] = {IPPROTO_TCP, TCP_KEEPIDLE},
	        [NETWORK_KEEP_INTERVAL_SECONDS] = {IPPROTO_TCP, TCP_KEEPINTVL},
	        [NETWORK_KEEP_COUNT] = {IPPROTO_TCP, TCP_KEEPCNT},
	        [NETWORK_USER_TIMEOUT_MS] = {IPPROTO_TCP, TCP_USER_TIMEOUT},
	};
	return host_option_set(connection_of(channel)->outside.fd, host_options[option].level,
	                       host_options[option].name, value);
}

static const struct channel_operations connection_operations = {
        .act = connection_act,
        .abort = connection_abort,
        .set_option = connection_set_option,
        .least_window_bytes = 8 * KIB,
};

static int connection_new(struct handover *handover, struct connection **out)
{
	OWNED(connection) *connection = memory_new(struct connection);
	if (!connection)
		return -ENOBUFS;
	connection->outside.fd = -1;
	TRY(channel_open(&connection->channel, &connection_operations, handover));
	*out = TAKE(connection);
	return 0;
}

/* The channel tree holds it from now on. */
static int publish(struct connection **connection)
{
	actor_queue(&TAKE(*connection)->channel.actor);
	return 0;
}

static int connect_to_resolver(struct handover *out)
{
	OWNED(connection) *connection = NULL;
	TRY(connection_new(out, &connection));
	connection->conduit.is_resolver = true;
	TRY(channel_send(&connection->channel, &(struct frame){.kind = FRAME_CONNECTED}, -1));
	return publish(&connection);
}

int connection_dial(const struct network_request *request, struct handover *out, struct endpoint *local)
{
	if (names_are_served_at(&request->remote, TRANSPORT_TCP))
		return connect_to_resolver(out);
	struct dial_request dial = {.flags = request->flags};
	TRY(names_admit(&request->remote, TRANSPORT_TCP, &dial.destination));
	if (context_is_container() && dial.destination.host.is_address)
		dial.source = request->local;

	OWNED(connection) *connection = NULL;
	TRY(connection_new(out, &connection));
	connection->destination = memory_new(struct destination);
	if (!connection->destination)
		return -ENOBUFS;
	*connection->destination = dial.destination;
	TRY(dial_new(&dial, &connection->outside, &connection->channel.actor, &connection->dial));

	/*
	 * What fails at once on Linux, such as an address with no route, does so here. No attempt has ended
	 * yet.
	 */
	const int error = dial_advance(connection->dial);
	TRY(error == -EAGAIN ? 0 : error);
	const struct endpoint source = shown_source(connection);
	if (source.port)
		*local = source;
	return publish(&connection);
}

int connection_dial_socket(uint32_t number, struct handover *out)
{
	if (number >= context.settings.socket_count)
		return -ECONNREFUSED;
	struct audit_record record = audit_record_begin(network_audit_log(), "socket");
	audit_record_text(&record, "path", context.settings.sockets[number].path);
	TRY(audit_record_finish(&record));

	/* By its descriptor, so that nothing that is put in its place is ever reached. */
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%u",
	         NETWORK_FD_FIRST_SOCKET + number);
	OWNED(connection) *connection = NULL;
	TRY(connection_new(out, &connection));
	OWNED(host_fd) socket = {TRY(host_socket_new(AF_UNIX, SOCK_STREAM))};
	TRY(host_call(SYS_connect, socket.number, &address, sizeof address));
	TRY(watch_open(&connection->outside, host_fd_take(&socket), &connection->channel.actor));
	return publish(&connection);
}

int connection_adopt(int socket, struct handover *out)
{
	OWNED(connection) *connection = NULL;
	const int error = connection_new(out, &connection);
	if (error < 0) {
		host_socket_prepare_reset(socket);
		host_close(socket);
		return error;
	}
	TRY(watch_open(&connection->outside, socket, &connection->channel.actor));
	TRY(tune(connection));
	return publish(&connection);
}
