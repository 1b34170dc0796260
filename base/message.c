#include "base/message.h"

#include <string.h>
#include <sys/socket.h>

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static long call_restarting(long number, int socket, struct msghdr *header, int flags)
{
	long result;
	do
		result = host_call(number, socket, header, flags);
	while (result == -EINTR);
	return result == -ECONNRESET ? -EPIPE : result;
}

int message_send(int socket, struct bytes message, int fd, int flags)
{
	struct iovec data = {(void *)message.data, message.length};
	struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
	union one_descriptor control = {.space = {0}};
	if (fd >= 0) {
		control.header.cmsg_len = CMSG_LEN(sizeof fd);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
		header.msg_control = &control;
		header.msg_controllen = sizeof control;
	}
	TRY(call_restarting(SYS_sendmsg, socket, &header, flags | MSG_NOSIGNAL));
	return 0;
}

long message_receive(int socket, void *buffer, size_t capacity, struct host_fd *fd, int flags)
{
	struct iovec data = {buffer, capacity};
	union one_descriptor control = {.space = {0}};
	/* CMSG_SPACE's padding would let a second descriptor in. */
	struct msghdr header = {.msg_iov = &data,
	                        .msg_iovlen = 1,
	                        .msg_control = &control,
	                        .msg_controllen = fd ? CMSG_LEN(sizeof(int)) : 0};
	const long length = TRY(call_restarting(SYS_recvmsg, socket, &header, flags | MSG_CMSG_CLOEXEC));

	OWNED(host_fd) attached = {header.msg_flags & MSG_CTRUNC ? -EMFILE : -1};
	if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&attached.number, CMSG_DATA(&control.header), sizeof(int));
	if (length == 0)
		return -EPIPE;
	if (header.msg_flags & MSG_TRUNC)
		return -EMSGSIZE;
	if (fd)
		fd->number = host_fd_take(&attached);
	return length;
}
