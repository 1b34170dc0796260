#include "gofer/net/listener.h"

#include "base/memory.h"
#include "gofer/net/connection.h"
#include "gofer/net/context.h"
#include "gofer/net/host_socket.h"
#include "gofer/net/report.h"

struct listener {
	struct channel channel;
	uint16_t port;
	int backlog;
	struct watch socket; /* in a container */
	/* A connection that the channel has no room for yet. */
	struct handover waiting;
	struct frame announcement;
	LIST_ENTRY(listener) link;
};

/* Its socket's actor is that of the listener which it serves, or NULL. */
struct doorway {
	struct publication publication;
	struct watch socket;
};

static struct doorway doorways[NETWORK_MAX_PUBLICATIONS];
static struct doorway *doorways_end = doorways;
static LIST_HEAD(, listener) listeners;

static struct listener *listener_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct listener, channel);
}

int listeners_init(void)
{
	for (uint32_t i = 0; i < context.settings.publication_count; i++, doorways_end++) {
		const char *problem;
		TRY(publication_parse(bytes_of_string(context.settings.publications[i]),
		                      &doorways[i].publication, &problem));
		TRY(watch_open(&doorways[i].socket, NETWORK_FD_FIRST_PUBLICATION + (int)i, NULL));
	}
	return 0;
}

static int listen_at(int socket, const struct endpoint *local, int backlog)
{
	TRY(audit_listen(network_audit_log(), "tcp", ip_format(&local->address).text, local->port));
	return host_call(SYS_listen, socket, backlog);
}

/* SO_REUSEADDR gets past the last connections' TIME_WAIT. It is off in between, so that no one else binds. */
static int doorway_open(struct doorway *doorway, struct listener *listener)
{
	TRY(host_option_set(doorway->socket.fd, SOL_SOCKET, SO_REUSEADDR, 1));
	TRY(listen_at(doorway->socket.fd, &doorway->publication.outside, listener->backlog));
	doorway->socket.actor = &listener->channel.actor;
	return 0;
}

static struct listener *listener_find(uint16_t port)
{
	struct listener *listener;
	LIST_FOREACH (listener, &listeners, link)
		if (listener->port == port)
			break;
	return listener;
}

/* Another listener on the same port, such as one for the other IP version, takes over. */
static void doorway_leave(struct doorway *doorway)
{
	struct listener *heir = listener_find(doorway->publication.inside_port);
	doorway->socket.actor = heir ? &heir->channel.actor : NULL;
	if (heir) {
		actor_queue(doorway->socket.actor);
	} else {
		host_call(SYS_shutdown, doorway->socket.fd, SHUT_RD);
		IGNORE(host_option_set(doorway->socket.fd, SOL_SOCKET, SO_REUSEADDR, 0));
	}
}

static void listener_free(struct listener *listener)
{
	LIST_REMOVE(listener, link);
	for (struct doorway *doorway = doorways; doorway < doorways_end; doorway++)
		if (doorway->socket.actor == &listener->channel.actor)
			doorway_leave(doorway);
	handover_cleanup(&listener->waiting);
	watch_close(&listener->socket);
	channel_close(&listener->channel);
	memory_free(listener);
}

DEFINE_OWNED(listener, listener_free)

/* False while the channel has no room. */
static bool announce(struct listener *listener)
{
	if (listener->waiting.end.number >= 0 && channel_send(&listener->channel, &listener->announcement,
	                                                      listener->waiting.end.number) == -EAGAIN)
		return false;
	handover_cleanup(&listener->waiting);
	return true;
}

static int accept_one(struct listener *listener, struct watch *socket)
{
	struct host_address peer = {.length = sizeof peer.v6};
	const int accepted = TRY(
	        host_call(SYS_accept4, socket->fd, &peer.any, &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC));
	struct frame frame = {FRAME_ACCEPTED, .remote = endpoint_of(&peer.any)};
	if (context_is_container())
		IGNORE(host_socket_name(accepted, &frame.local));
	if (connection_adopt(accepted, &listener->waiting) < 0) {
		handover_cleanup(&listener->waiting);
		return 0;
	}
	frame.channel = listener->waiting.id;
	frame.window_bytes = listener->waiting.window_bytes;
	listener->announcement = frame;
	return 0;
}

static void accept_some(struct listener *listener, struct watch *socket)
{
	for (int step = 0; announce(listener) && socket->readable; step++) {
		if (step == TURN_MAX_STEPS) {
			actor_queue(&listener->channel.actor);
			return;
		}
		const int error = accept_one(listener, socket);
		socket->readable = error == 0 || error == -ECONNABORTED;
	}
}

static void listener_act(struct channel *channel)
{
	struct listener *listener = listener_of(channel);
	if (channel->inside.has_hung_up) {
		listener_free(listener);
		return;
	}
	accept_some(listener, &listener->socket);
	for (struct doorway *doorway = doorways; doorway < doorways_end; doorway++)
		if (doorway->socket.actor == &channel->actor)
			accept_some(listener, &doorway->socket);
}

static void listener_abort(struct channel *channel)
{
	listener_free(listener_of(channel));
}

/* Its channel has the smallest buffer, so connections wait in the host's backlog. */
static const struct channel_operations listener_operations = {.act = listener_act, .abort = listener_abort};

static int listen_in_namespace(struct listener *listener, const struct network_request *request)
{
	const struct endpoint *local = &request->local;
	OWNED(host_fd) socket = {
	        host_socket_new_bound(family_of(&local->address), SOCK_STREAM, local, request->flags)};
	TRY(socket.number);
	TRY(listen_at(socket.number, local, listener->backlog));
	return watch_open(&listener->socket, host_fd_take(&socket), &listener->channel.actor);
}

static int listen_at_doorways(struct listener *listener)
{
	int result = -ENOENT;
	for (struct doorway *doorway = doorways; doorway < doorways_end; doorway++) {
		if (doorway->publication.inside_port != listener->port)
			continue;
		if (!doorway->socket.actor)
			TRY(doorway_open(doorway, listener));
		result = 0;
	}
	return result;
}

int listener_open(const struct network_request *request, struct handover *out)
{
	OWNED(listener) *listener = memory_new(struct listener);
	if (!listener)
		return -ENOBUFS;
	*listener = (struct listener){.port = request->local.port,
	                              .backlog = (int)MIN(request->number, SOMAXCONN),
	                              .socket = {.fd = -1},
	                              .waiting = {.end = {-1}}};
	LIST_INSERT_HEAD(&listeners, listener, link);
	TRY(context_is_container() ? listen_in_namespace(listener, request) : listen_at_doorways(listener));
	TRY(channel_open(&listener->channel, &listener_operations, out));
	actor_queue(&TAKE(listener)->channel.actor);
	return 0;
}
