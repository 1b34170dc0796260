/* TCP through the network Gofer, whose frames are distrusted. */
#include "sentry/net/closed.h"
#include "sentry/net/relay.h"
#include "sentry/net/tcp.h"

static void option_pass_on(const struct socket *socket, enum network_option option, int32_t value)
{
	const struct network_request request = {NETWORK_SET_OPTION, .channel = socket->relay->channel,
	                                        .number = option, .value = value};
	struct network_reply reply;
	IGNORE(network_call(&request, &reply, NULL));
}

static void probing_values(const struct inet_options *options, bool keeps_alive, int32_t *values)
{
	values[NETWORK_KEEP_ALIVE] = keeps_alive;
	values[NETWORK_KEEP_IDLE_SECONDS] = options->keep_idle_seconds;
	values[NETWORK_KEEP_INTERVAL_SECONDS] = options->keep_interval_seconds;
	values[NETWORK_KEEP_COUNT] = options->keep_count;
	values[NETWORK_USER_TIMEOUT_MS] = options->user_timeout_ms;
}

void tcp_outside_update_options(struct socket *socket)
{
	if (!socket->relay || socket->operations != &tcp_operations || socket->state != SOCKET_CONNECTED)
		return;
	int32_t values[NETWORK_OPTION_COUNT];
	probing_values(&inet_of(socket)->options, socket->options.keep_alive, values);
	for (enum network_option option = 0; option < NETWORK_OPTION_COUNT; option++) {
		if (socket->relay->options[option] != values[option])
			option_pass_on(socket, option, values[option]);
		socket->relay->options[option] = values[option];
	}
}

static void become_connected(struct socket *socket)
{
	const struct inet_options defaults = inet_default_options(socket->net);
	probing_values(&defaults, false, socket->relay->options);
	socket->state = SOCKET_CONNECTED;
	tcp_outside_update_options(socket);
}

static void adopt_source(struct inet_socket *inet, const struct endpoint *source)
{
	if (!inet->address_was_chosen && !ip_is_any(&source->address) &&
	    ip_is_v4(&source->address) == ip_is_v4(&inet->remote.address))
		inet->local.address = source->address;
	if (source->port)
		inet->local.port = source->port;
}

static void connection_handle(struct socket *socket, const struct frame *frame,
                              UNUSED struct host_fd *attached)
{
	const int error = frame && frame->kind == FRAME_ERROR ? frame->error : -ECONNRESET;
	if (socket->state == SOCKET_CONNECTING && frame && frame->kind == FRAME_CONNECTED) {
		adopt_source(inet_of(socket), &frame->local);
		become_connected(socket);
		socket_wake(socket, LX_POLL_WRITABLE);
	} else if (socket->state == SOCKET_CONNECTING) {
		tcp_fail_attempt(socket, error);
	} else if (frame && frame->kind == FRAME_END) {
		tcp_receive_fin(socket);
	} else {
		tcp_receive_reset(socket, error);
	}
}

int tcp_outside_connect(struct socket *socket, const struct route *route)
{
	struct inet_socket *inet = inet_of(socket);
	if (!net_has_gofer(socket->net))
		return route->is_remote ? closed_refuse(&route->destination, "") : -ECONNREFUSED;

	struct network_request request = {NETWORK_CONNECT, .remote = route->destination,
	                                  .flags = inet_network_flags(inet) & ~NETWORK_V6_ONLY};
	if (inet->address_was_chosen)
		request.local.address = inet->local.address;
	if (inet->port_was_chosen)
		request.local.port = inet->local.port;
	struct network_reply reply;
	TRY(relay_request(socket, &request, connection_handle, &reply));
	if (route->is_remote || reply.local.port)
		adopt_source(inet, &reply.local);
	return 0;
}

/*
 * A published port may have another IP version than the listener, and none of its addresses is the sandbox's.
 */
static void name_ends(struct inet_socket *server, const struct inet_socket *listener,
                      const struct frame *frame)
{
	const struct ip_address *bound = &listener->local.address;
	const bool takes_both = ip_is_any(bound) && !ip_is_v4(bound) && !listener->options.v6_only;
	server->remote = frame->remote;
	if (!takes_both && ip_is_v4(bound) != ip_is_v4(&frame->remote.address))
		server->remote.address = ip_loopback(ip_is_v4(bound));

	const bool is_v4 = ip_is_v4(&server->remote.address);
	if (!ip_is_any(bound))
		server->local.address = *bound;
	else if (frame->local.port && ip_is_v4(&frame->local.address) == is_v4)
		server->local.address = frame->local.address;
	else
		server->local.address = ip_loopback(is_v4);
}

static void listener_handle(struct socket *listener, const struct frame *frame, struct host_fd *attached)
{
	if (!frame || frame->kind != FRAME_ACCEPTED)
		return;
	struct socket *socket;
	if (!inet_device_takes(listener, &frame->local.address) ||
	    socket_new_pending(listener, &socket) < 0) {
		relay_abort(frame->channel);
		return;
	}
	struct inet_socket *server = inet_of(socket);
	server->options = inet_of(listener)->options;
	name_ends(server, inet_of(listener), frame);
	inet_share_port(server, inet_of(listener));
	socket->state = SOCKET_CONNECTED;
	if (relay_attach(socket, attached, frame->channel, frame->window_bytes, connection_handle) < 0)
		tcp_receive_reset(socket, -ECONNRESET);
	else
		become_connected(socket);
}

int tcp_outside_listen(struct socket *socket)
{
	if (!net_has_gofer(socket->net) || socket->relay)
		return 0;
	const struct network_request request = {NETWORK_LISTEN, .local = inet_of(socket)->local,
	                                        .flags = inet_network_flags(inet_of(socket)),
	                                        .number = socket->backlog};
	struct network_reply reply;
	const int error = relay_request(socket, &request, listener_handle, &reply);
	const bool is_inside_only = error == -ENOENT || error == -EADDRNOTAVAIL;
	return is_inside_only ? 0 : error;
}

long tcp_outside_send(struct socket *socket, struct message *message)
{
	if (message->flags & LX_MSG_OOB)
		return -EOPNOTSUPP;
	const long count = relay_send(socket, message->io);
	if (count != -EPIPE)
		return count;

	/*
	 * The connection has failed. The frame that says how may still be behind data that is yet to be read.
	 */
	struct tcp_socket *self = tcp_of(socket);
	self->was_reset = socket->write_shut = true;
	socket->error = self->has_fin ? -EPIPE : -ECONNRESET;
	return message->io->done == 0 ? socket_take_error(socket) : -EPIPE;
}
