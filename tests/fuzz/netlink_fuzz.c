/* Route requests from a root that may change its own network. Every reply is made of whole messages. */
#include "base/math.h"
#include "sentry/net/route_message.h"
#include "sentry/net/socket.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_kernel.h"

static void replies_check(struct task *task, struct socket *socket)
{
	static uint8_t datagram[MIB];
	for (;;) {
		struct io io = io_over_kernel(task, datagram, sizeof datagram);
		OWNED(message) message = message_over(&io, LX_MSG_DONTWAIT);
		const long length = socket_receive(socket, &message);
		if (length == -ENOBUFS)
			continue;
		if (length < 0)
			return;
		struct bytes rest = {datagram, length};
		struct lx_nlmsghdr header;
		struct bytes payload;
		while (rest.length > 0)
			CHECK(route_next_message(&rest, &header, &payload));
	}
}

static void requests_send(struct task *task, void *argument)
{
	const struct bytes *input = argument;
	OWNED(file) *file = NULL;
	CHECK(socket_open(task, LX_AF_NETLINK, LX_SOCK_RAW, LX_NETLINK_ROUTE, 0, &file) == 0);
	struct socket *socket = socket_of_file(file);
	const struct socket_address every_group = {
	        .length = sizeof every_group.netlink,
	        .netlink = {.family = LX_AF_NETLINK, .groups = UINT32_MAX}};
	CHECK(socket->operations->bind(task, socket, &every_group) == 0);

	struct io io = io_over_kernel(task, (void *)input->data, input->length);
	OWNED(message) message = message_over(&io, LX_MSG_DONTWAIT);
	IGNORE(socket_send(socket, &message));
	replies_check(task, socket);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	small_kernel_run(requests_send, &(struct bytes){data, size});
	return 0;
}
