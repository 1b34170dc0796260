#include "gofer/net/server.h"

#include <sys/epoll.h>

#include "base/log_queue.h"
#include "base/message.h"
#include "base/timer.h"
#include "gofer/net/connection.h"
#include "gofer/net/context.h"
#include "gofer/net/host_socket.h"
#include "gofer/net/interfaces.h"
#include "gofer/net/listener.h"
#include "gofer/net/resolver.h"
#include "gofer/net/udp.h"

/* How long peers get to take what a sandbox that has ended had sent. */
#define DRAIN_PATIENCE_NS (5 * NS_PER_SECOND)

static struct {
	struct watch socket;
	struct actor actor;
	int end; /* why it serves no more; 0 while it does */
} server;

static int serve_interfaces(struct network_reply *reply)
{
	static struct interfaces interfaces;
	static uint8_t wire[NETWORK_REPLY_MAX_BYTES - NETWORK_REQUEST_MAX_BYTES];
	TRY(interfaces_describe(&interfaces));
	struct writer writer = writer_over(wire, sizeof wire);
	interfaces_encode(&interfaces, &writer);
	return writer_finish(&writer, &reply->payload);
}

static int serve_try_bind(const struct network_request *request, struct network_reply *reply)
{
	if (!context_is_container())
		return -EPERM;
	const struct endpoint *local = &request->local;
	OWNED(host_fd) socket = {
	        host_socket_new_bound(family_of(&local->address), SOCK_STREAM, local, request->flags)};
	return host_socket_name(TRY(socket.number), &reply->local);
}

/* A connection may have ended here while the Sentry still has its last frames to read. */
static int serve_channel(const struct network_request *request)
{
	struct channel *channel = channel_find(request->channel);
	if (!channel)
		return -ENOTCONN;
	const struct channel_operations *operations = channel->operations;
	if (request->kind == NETWORK_CHECK_UDP)
		return operations->check_datagram ? operations->check_datagram(channel, &request->remote)
		                                  : -EINVAL;
	if (request->kind == NETWORK_SET_OPTION)
		return operations->set_option && request->number < NETWORK_OPTION_COUNT
		               ? operations->set_option(channel, request->number, request->value)
		               : -ENOPROTOOPT;
	operations->abort(channel);
	return 0;
}

static int serve(const struct network_request *request, struct network_reply *reply,
                 struct handover *handover)
{
	switch (request->kind) {
	case NETWORK_HELLO:
		reply->number = access_filters(&context.access) ? NETWORK_FILTERS : 0;
		return request->number == NETWORK_RPC_VERSION ? 0 : -EPROTONOSUPPORT;
	case NETWORK_INTERFACES:
		return serve_interfaces(reply);
	case NETWORK_ROUTE:
		return interfaces_find_source(&request->remote, &reply->local.address);
	case NETWORK_TRY_BIND:
		return serve_try_bind(request, reply);
	case NETWORK_CONNECT:
		TRY(interfaces_find_source(&request->remote, &reply->local.address));
		return connection_dial(request, handover, &reply->local);
	case NETWORK_CONNECT_SOCKET:
		return connection_dial_socket(request->number, handover);
	case NETWORK_LISTEN:
		return listener_open(request, handover);
	case NETWORK_OPEN_UDP:
		return udp_open(request, handover, &reply->local);
	default:
		return serve_channel(request);
	}
}

static int serve_next(void)
{
	static uint8_t wire[NETWORK_REPLY_MAX_BYTES];
	const size_t length =
	        TRY(message_receive(server.socket.fd, wire, NETWORK_REQUEST_MAX_BYTES, NULL, MSG_DONTWAIT));
	struct network_request request;
	TRY(network_request_decode((struct bytes){wire, length}, &request));

	OWNED(handover) handover = {.end = {-1}};
	struct network_reply reply = {0};
	reply.error = serve(&request, &reply, &handover);
	reply.channel = handover.id;
	reply.window_bytes = handover.window_bytes;

	struct writer writer = writer_over(wire, sizeof wire);
	struct bytes encoded;
	network_reply_encode(&reply, &writer);
	TRY(writer_finish(&writer, &encoded));
	/* The Sentry waits for each reply, so there is room for it. */
	const int error =
	        message_send(server.socket.fd, encoded, reply.error ? -1 : handover.end.number, MSG_DONTWAIT);
	if (error == -ETOOMANYREFS)
		return message_send(server.socket.fd, encoded, -1, MSG_DONTWAIT) < 0 ? -EPIPE : 0;
	return error == -EAGAIN ? -EBADMSG : error;
}

static void server_act(UNUSED struct actor *actor)
{
	const int error = serve_next();
	if (error == 0 || error == -EAGAIN)
		return;
	server.end = error;
	watch_close(&server.socket);
}

/* Does what is due, and takes a turn that waits for `most_ms` at most; for ever with -1. */
static int turn_take(int most_ms)
{
	/* As unsigned, -1 is the longest. */
	const unsigned resolver_ms = resolver_tick();
	return loop_turn((int)MIN(resolver_ms, (unsigned)most_ms));
}

static int drain(void)
{
	const int64_t deadline_ns = monotonic_now_ns() + DRAIN_PATIENCE_NS;
	for (;;) {
		const bool lines_wait = log_queue_flush();
		const int64_t left_ns = deadline_ns - monotonic_now_ns();
		if (left_ns <= 0 || (!lines_wait && channel_count() == 0))
			return 0;
		TRY(turn_take(lines_wait ? LOG_QUEUE_RETRY_MS : (int)(left_ns / NS_PER_MS) + 1));
	}
}

int server_run(int socket)
{
	server.socket.fd = -1;
	server.actor.act = server_act;
	TRY(watch_borrow(&server.socket, socket, EPOLLIN, &server.actor));
	while (!server.end)
		TRY(turn_take(log_queue_flush() ? LOG_QUEUE_RETRY_MS : -1));
	return server.end == -EPIPE ? drain() : server.end;
}
