/*
 * What sendmsg takes besides data, on a socket of each kind: u8 length | address | control messages. The
 * socket is first bound to that address, so the message comes back. The sockets are descriptors 0 and up.
 */
#include <string.h>

#include "sentry/net/socket.h"
#include "sentry/vfs/fd_table.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_kernel.h"

static const struct {
	int32_t family;
	int32_t type;
} kinds[] = {
        {LX_AF_UNIX, LX_SOCK_DGRAM},  {LX_AF_UNIX, LX_SOCK_STREAM},  {LX_AF_INET, LX_SOCK_DGRAM},
        {LX_AF_INET6, LX_SOCK_DGRAM}, {LX_AF_INET6, LX_SOCK_STREAM}, {LX_AF_NETLINK, LX_SOCK_RAW},
};

struct envelope {
	struct socket_address address;
	struct bytes control;
};

static int message_deliver(struct task *task, struct socket *socket, const struct envelope *envelope)
{
	char data[] = "data";
	struct io io = io_over_kernel(task, data, sizeof data);
	OWNED(message) message = message_over(&io, LX_MSG_DONTWAIT | LX_MSG_NOSIGNAL);
	message.address = envelope->address;
	TRY(message_parse_control(&message, socket, envelope->control));
	CHECK(!message.rights || message.rights->count <= LX_SCM_MAX_FD);
	return socket_send(socket, &message);
}

/* It only peeks, so a socket that was sent to itself is left for the collector. */
static void message_peek(struct task *task, struct socket *socket)
{
	char byte;
	struct io io = io_over_kernel(task, &byte, sizeof byte);
	OWNED(message) message = message_over(&io, LX_MSG_DONTWAIT | LX_MSG_PEEK);
	CHECK(socket_receive(socket, &message) <= 1 && message.address.length <= LX_SOCKADDR_MAX_BYTES);
}

static void sockets_try(struct task *task, void *argument)
{
	const struct envelope *envelope = argument;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		OWNED(file) *file = NULL;
		CHECK(socket_open(task, kinds[i].family, kinds[i].type, 0, LX_O_NONBLOCK, &file) == 0);
		CHECK(fd_add(task, file, false) >= 0);
		struct socket *socket = socket_of_file(file);
		IGNORE(socket->operations->bind(task, socket, &envelope->address));
		IGNORE(message_deliver(task, socket, envelope));
		message_peek(task, socket);
		IGNORE(socket->operations->connect(task, socket, &envelope->address));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader reader = reader_over((struct bytes){data, size});
	uint8_t length;
	struct bytes address;
	if (reader_u8(&reader, &length) < 0 || length > LX_SOCKADDR_MAX_BYTES ||
	    reader_bytes(&reader, length, &address) < 0)
		return 0;
	struct envelope envelope = {.address.length = length, .control = reader.rest};
	memcpy(envelope.address.bytes, address.data, length);
	small_kernel_run(sockets_try, &envelope);
	return 0;
}
