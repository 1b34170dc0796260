#include "launcher/client.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/memory.h"
#include "base/message.h"
#include "base/text.h"
#include "launcher/notices.h"
#include "sentry/boot/wire_file.h"

#define ANSWER_PATIENCE_SECONDS 30
#define MS_PER_SECOND 1000

/* `OWNED(socket_address) address = {.folder = {-1}};` */
struct socket_address {
	struct sockaddr_un name;
	struct host_fd folder; /* by which a path that is too long for `name` is reached */
};

static void socket_address_cleanup(struct socket_address *address)
{
	host_fd_cleanup(&address->folder);
}

static int socket_address_set(struct socket_address *address, const char *path)
{
	const size_t capacity = sizeof address->name.sun_path;
	address->name.sun_family = AF_UNIX;
	if ((size_t)snprintf(address->name.sun_path, capacity, "%s", path) < capacity)
		return 0;

	const char *slash = strrchr(path, '/');
	OWNED(text) folder = {0};
	text_printf(&folder, "%.*s/", slash ? (int)(slash - path) : 0, path);
	TRY(slash ? text_status(&folder) : -ENAMETOOLONG);
	address->folder.number =
	        TRY(host_call(SYS_openat, AT_FDCWD, text_string(&folder), O_PATH | O_CLOEXEC));
	const size_t length = snprintf(address->name.sun_path, capacity, "/proc/self/fd/%d%s",
	                               address->folder.number, slash);
	return length < capacity ? 0 : -ENAMETOOLONG;
}

int sandbox_listen(const char *socket_path)
{
	OWNED(socket_address) address = {.folder = {-1}};
	TRY(socket_address_set(&address, socket_path));
	OWNED(host_fd) listener = {
	        TRY(host_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0))};
	TRY(host_call(SYS_bind, listener.number, &address.name, sizeof address.name));
	TRY(host_call(SYS_listen, listener.number, SOMAXCONN));
	return host_fd_take(&listener);
}

static int supervisor_connect(const char *socket_path)
{
	OWNED(socket_address) address = {.folder = {-1}};
	TRY(socket_address_set(&address, socket_path));
	OWNED(host_fd) connection = {TRY(host_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0))};
	const struct timeval patience = {.tv_sec = ANSWER_PATIENCE_SECONDS};
	TRY(host_call(SYS_setsockopt, connection.number, SOL_SOCKET, SO_SNDTIMEO, &patience,
	              sizeof patience));
	const int error = host_call(SYS_connect, connection.number, &address.name, sizeof address.name);
	if (error < 0)
		return error == -EAGAIN ? -ETIMEDOUT : error;
	return host_fd_take(&connection);
}

static int answer_await(int socket, struct host_fd *attached)
{
	struct pollfd readable = {socket, .events = POLLIN};
	int count;
	do
		count = poll(&readable, 1, ANSWER_PATIENCE_SECONDS * MS_PER_SECOND);
	while (count < 0 && errno == EINTR);
	if (count <= 0)
		return -ETIMEDOUT;

	struct control_message answer;
	const int error = control_receive_with(socket, &answer, attached);
	TRY(error == -EPIPE ? -ECONNREFUSED : error);
	const int result = answer.kind == CONTROL_ANSWER ? answer.error : -EBADMSG;
	return result == -EPIPE ? -ECONNREFUSED : result;
}

int supervisor_call(const char *socket_path, enum control_kind kind, int given, struct host_fd *attached)
{
	OWNED(host_fd) connection = {supervisor_connect(socket_path)};
	TRY(connection.number == -ENOENT ? -ECONNREFUSED : connection.number);
	const int error = control_send_with(
	        connection.number, (struct control_message){kind, .subject = CONTROL_VERSION}, given);
	TRY(error == -EPIPE ? -ECONNREFUSED : error);
	const int result = answer_await(connection.number, attached);
	return kind == CONTROL_STOP && result == -ECONNREFUSED ? 0 : result;
}

int sandbox_stop(const char *socket_path)
{
	return supervisor_call(socket_path, CONTROL_STOP, -1, NULL);
}

int sandbox_describe(const char *socket_path, uint8_t **wire, struct description *out)
{
	OWNED(host_fd) file = {-1};
	TRY(supervisor_call(socket_path, CONTROL_DESCRIBE, -1, &file));
	const long length = TRY(wire_file_load(file.number, DESCRIPTION_MAX_BYTES, wire));
	return description_decode_guest((struct bytes){*wire, length}, out);
}

int sandbox_show_notices(const char *socket_path)
{
	OWNED(host_fd) file = {-1};
	TRY(supervisor_call(socket_path, CONTROL_NOTICES, -1, &file));
	if (file.number < 0)
		return 0;
	SCOPED uint8_t *lines = NULL;
	const long length = TRY(wire_file_load(file.number, 2 * NOTICES_MAX_BYTES, &lines));
	notices_print((struct bytes){lines, length});
	return 0;
}

/* Returns the socket on which the Sentry answers. */
static int request_submit(const char *socket_path, const struct container_request *request)
{
	uint8_t buffer[REQUEST_MAX_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	container_request_encode(request, &writer);
	struct bytes wire;
	TRY(writer_finish(&writer, &wire));

	int ends[2] = {-1, -1};
	TRY(host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	OWNED(host_fd) own_end = {ends[0]};
	OWNED(host_fd) sentry_end = {ends[1]};
	TRY(message_send(own_end.number, wire, -1, 0));
	TRY(supervisor_call(socket_path, CONTROL_REQUEST, sentry_end.number, NULL));
	return host_fd_take(&own_end);
}

int sandbox_request(const char *socket_path, const struct container_request *request,
                    struct container_reply *reply)
{
	OWNED(host_fd) socket = {TRY(request_submit(socket_path, request))};
	OWNED(host_fd) file = {-1};
	TRY(answer_await(socket.number, &file));
	if (!reply)
		return 0;
	SCOPED uint8_t *wire = NULL;
	const long length = TRY(wire_file_load(file.number, REQUEST_MAX_REPLY_BYTES, &wire));
	return container_reply_decode((struct bytes){wire, length}, reply);
}

const char *client_error_text(int error)
{
	if (error == -ECONNREFUSED)
		return "it is not running";
	if (error == -ETIMEDOUT)
		return "it does not answer";
	if (error == -EPROTONOSUPPORT)
		return "it was started by another version of sentry; stop it and start it again";
	return error_text(error);
}
