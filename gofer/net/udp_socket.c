#include "gofer/net/udp_socket.h"

#include <time.h>

#include <linux/errqueue.h>

#include "base/host.h"
#include "gofer/net/host_socket.h"

#define CONTROL_BYTES 256

union control {
	struct cmsghdr header;
	char space[CONTROL_BYTES];
};

/* AF_INET6, but on a host that lacks it. */
static int socket_family = AF_INET6;

int udp_socket_new(const struct endpoint *local, uint32_t flags)
{
	OWNED(host_fd) socket = {TRY(host_socket_new_bound(AF_INET6, SOCK_DGRAM, local, flags))};
	socket_family = TRY(host_socket_query(socket.number, SO_DOMAIN));
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_BROADCAST, 1));
	TRY(host_option_set(socket.number, IPPROTO_IP, IP_RECVERR, 1));
	if (socket_family == AF_INET6) {
		TRY(host_option_set(socket.number, IPPROTO_IPV6, IPV6_RECVERR, 1));
		TRY(host_option_set(socket.number, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1));
	} else {
		TRY(host_option_set(socket.number, IPPROTO_IP, IP_PKTINFO, 1));
	}
	return host_fd_take(&socket);
}

static size_t control_put(union control *control, int level, int type, const void *data, size_t length)
{
	control->header = (struct cmsghdr){CMSG_LEN(length), level, type};
	memcpy(CMSG_DATA(&control->header), data, length);
	return CMSG_SPACE(length);
}

static size_t source_put(union control *control, const struct ip_address *source)
{
	if (ip_is_any(source))
		return 0;
	const struct in_pktinfo v4 = {.ipi_spec_dst = {ip_to_v4(source)}};
	struct in6_pktinfo v6 = {0};
	memcpy(&v6.ipi6_addr, source, sizeof *source);
	return ip_is_v4(source) ? control_put(control, IPPROTO_IP, IP_PKTINFO, &v4, sizeof v4)
	                        : control_put(control, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof v6);
}

int udp_socket_send(int socket, const struct ip_address *source, const struct endpoint *remote,
                    struct bytes payload)
{
	if (socket_family == AF_INET && !ip_is_v4(&remote->address))
		return -ENETUNREACH;
	struct host_address address = host_address_of(socket_family, remote);
	struct iovec data = {(void *)payload.data, payload.length};
	union control control = {.space = {0}};
	const struct msghdr message = {.msg_name = &address.any,
	                               .msg_namelen = address.length,
	                               .msg_iov = &data,
	                               .msg_iovlen = 1,
	                               .msg_control = &control,
	                               .msg_controllen = source_put(&control, source)};
	/* The first try may only bring up the error of an earlier datagram, which the error queue has too. */
	long result = host_call(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
	if (result < 0 && result != -EAGAIN)
		result = host_call(SYS_sendmsg, socket, &message, MSG_NOSIGNAL);
	return MIN(result, 0);
}

static void control_read(const struct cmsghdr *header, struct frame *frame)
{
	const bool is_v4 = header->cmsg_level == IPPROTO_IP;
	if (header->cmsg_type == (is_v4 ? IP_RECVERR : IPV6_RECVERR)) {
		struct sock_extended_err error;
		memcpy(&error, CMSG_DATA(header), sizeof error);
		frame->error = -(int32_t)error.ee_errno;
	} else if (is_v4 && header->cmsg_type == IP_PKTINFO) {
		struct in_pktinfo details;
		memcpy(&details, CMSG_DATA(header), sizeof details);
		frame->local.address = ip_from_v4(details.ipi_addr.s_addr);
	} else if (!is_v4 && header->cmsg_type == IPV6_PKTINFO) {
		memcpy(&frame->local.address, CMSG_DATA(header), sizeof frame->local.address);
	}
}

int udp_socket_receive(int socket, bool wants_error, void *buffer, struct frame *out)
{
	struct host_address address = {0};
	struct iovec data = {buffer, FRAME_PAYLOAD_MAX_BYTES};
	union control control = {.space = {0}};
	struct msghdr message = {.msg_name = &address.any,
	                         .msg_namelen = sizeof address.v6,
	                         .msg_iov = &data,
	                         .msg_iovlen = 1,
	                         .msg_control = &control,
	                         .msg_controllen = sizeof control};
	const size_t length = TRY(host_call(SYS_recvmsg, socket, &message, wants_error ? MSG_ERRQUEUE : 0));
	struct frame frame = {wants_error ? FRAME_ERROR : FRAME_DATAGRAM, .remote = endpoint_of(&address.any),
	                      .payload = {buffer, wants_error ? 0 : length}};
	for (struct cmsghdr *header = CMSG_FIRSTHDR(&message); header; header = CMSG_NXTHDR(&message, header))
		control_read(header, &frame);
	if (wants_error && frame.error >= 0)
		return -EBADMSG;
	*out = frame;
	return 0;
}
