/* Connections to the host's sockets that --socket names. The network Gofer's frames are distrusted. */
#include "sentry/kernel/kernel.h"
#include "sentry/net/relay.h"
#include "sentry/net/unix.h"

static void connection_handle(struct socket *socket, const struct frame *frame,
                              UNUSED struct host_fd *attached)
{
	socket->read_shut = true;
	socket->write_shut |= !frame || frame->kind != FRAME_END;
	if (frame && frame->error == -ECONNRESET)
		socket->error = frame->error;
	socket_wake(socket, SOCKET_ALL_EVENTS);
}

/* Returns the number of the socket that has the same file as `name`, however each is reached. */
static int socket_number(struct task *task, const char *name)
{
	const struct network_settings *settings = kernel.net.settings;
	OWNED(path) path = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW, &path));
	for (uint32_t i = 0; i < settings->socket_count && S_ISSOCK(path_inode(&path)->attributes.mode);
	     i++) {
		OWNED(path) named = {0};
		if (path_resolve(task, LX_AT_FDCWD, settings->sockets[i].path, WALK_FOLLOW, &named) == 0 &&
		    path_inode(&named) == path_inode(&path))
			return (int)i;
	}
	return -ECONNREFUSED;
}

int unix_outside_connect(struct task *task, struct socket *socket, const struct socket_address *address)
{
	if (!kernel.net.settings || kernel.net.settings->socket_count == 0 || !address->local.path[0])
		return -ECONNREFUSED;
	struct socket_address name;
	TRY(unix_parse_name(address, &name));
	const uint32_t number = TRY(socket_number(task, unix_path_of(&name)));
	if (socket->type != LX_SOCK_STREAM)
		return -EPROTOTYPE;
	if (socket->state != SOCKET_IDLE)
		return socket->state == SOCKET_CONNECTED ? -EISCONN : -EINVAL;

	struct network_reply reply;
	const struct network_request request = {NETWORK_CONNECT_SOCKET, .number = number};
	TRY(relay_request(socket, &request, connection_handle, &reply));
	socket->state = SOCKET_CONNECTED;
	unix_of(socket)->peer_name = name;
	return 0;
}
