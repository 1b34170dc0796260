#include "gofer/rpc/network.h"

#include <sys/socket.h>

#include "base/host.h"

#define HIGHEST_ERRNO 133

static int read_error(struct reader *reader, int32_t *out)
{
	TRY(reader_i32(reader, out));
	return *out <= 0 && *out >= -HIGHEST_ERRNO ? 0 : -EBADMSG;
}

void network_request_encode(const struct network_request *request, struct writer *writer)
{
	writer_u8(writer, request->kind);
	writer_u64(writer, request->channel);
	writer_endpoint(writer, &request->local);
	writer_endpoint(writer, &request->remote);
	writer_u32(writer, request->flags);
	writer_u32(writer, request->number);
	writer_u32(writer, request->value);
}

int network_request_decode(struct bytes wire, struct network_request *out)
{
	struct reader reader = reader_over(wire);
	struct network_request request;
	uint8_t kind;
	TRY(reader_u8(&reader, &kind));
	TRY(reader_u64(&reader, &request.channel));
	TRY(reader_endpoint(&reader, &request.local));
	TRY(reader_endpoint(&reader, &request.remote));
	TRY(reader_u32(&reader, &request.flags));
	TRY(reader_u32(&reader, &request.number));
	TRY(reader_i32(&reader, &request.value));
	TRY(reader_expect_end(&reader));
	if (kind < NETWORK_HELLO || kind >= NETWORK_REQUEST_END || (request.flags & ~NETWORK_ALL_FLAGS))
		return -EBADMSG;
	request.kind = kind;
	*out = request;
	return 0;
}

void network_reply_encode(const struct network_reply *reply, struct writer *writer)
{
	writer_u32(writer, reply->error);
	writer_u64(writer, reply->channel);
	writer_u32(writer, reply->window_bytes);
	writer_endpoint(writer, &reply->local);
	writer_u32(writer, reply->number);
	writer_blob(writer, reply->payload);
}

int network_reply_decode(struct bytes wire, struct network_reply *out)
{
	struct reader reader = reader_over(wire);
	struct network_reply reply;
	TRY(read_error(&reader, &reply.error));
	TRY(reader_u64(&reader, &reply.channel));
	TRY(reader_u32(&reader, &reply.window_bytes));
	TRY(reader_endpoint(&reader, &reply.local));
	TRY(reader_u32(&reader, &reply.number));
	TRY(reader_blob(&reader, &reply.payload));
	TRY(reader_expect_end(&reader));
	*out = reply;
	return 0;
}

int frame_header_decode(struct bytes header, size_t payload_length, struct frame *out)
{
	struct reader reader = reader_over(header);
	struct frame frame = {.payload.length = payload_length};
	uint8_t kind;
	TRY(reader_u8(&reader, &kind));
	TRY(read_error(&reader, &frame.error));
	TRY(reader_u64(&reader, &frame.channel));
	TRY(reader_u32(&reader, &frame.window_bytes));
	TRY(reader_endpoint(&reader, &frame.local));
	TRY(reader_endpoint(&reader, &frame.remote));
	TRY(reader_expect_end(&reader));
	if (kind < FRAME_DATA || kind >= FRAME_KIND_END || (kind == FRAME_ERROR) != (frame.error < 0) ||
	    (kind != FRAME_DATAGRAM && (kind == FRAME_DATA) != (payload_length > 0)))
		return -EBADMSG;
	frame.kind = kind;
	*out = frame;
	return 0;
}

union one_descriptor {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

/*
 * A peer that closes with frames unread leaves ECONNRESET, which is told once and ahead of what it had sent.
 */
static long transfer(long call, int channel, struct msghdr *message, int flags)
{
	const long result = host_call(call, channel, message, flags | MSG_DONTWAIT);
	return result == -ECONNRESET ? host_call(call, channel, message, flags | MSG_DONTWAIT) : result;
}

int frame_send(int channel, const struct frame *frame, int fd)
{
	uint8_t header[FRAME_HEADER_BYTES];
	struct writer writer = writer_over(header, sizeof header);
	writer_u8(&writer, frame->kind);
	writer_u32(&writer, frame->error);
	writer_u64(&writer, frame->channel);
	writer_u32(&writer, frame->window_bytes);
	writer_endpoint(&writer, &frame->local);
	writer_endpoint(&writer, &frame->remote);

	struct iovec parts[] = {{header, sizeof header},
	                        {(void *)frame->payload.data, frame->payload.length}};
	union one_descriptor control = {.space = {0}};
	control.header = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
	memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
	struct msghdr message = {.msg_iov = parts,
	                         .msg_iovlen = 2,
	                         .msg_control = &control,
	                         .msg_controllen = fd >= 0 ? sizeof control : 0};
	const long result = transfer(SYS_sendmsg, channel, &message, MSG_NOSIGNAL);
	return result == -ENOTCONN || result == -ECONNREFUSED ? -EPIPE : MIN(result, 0);
}

int frame_receive(int channel, void *buffer, struct frame *out, struct host_fd *fd)
{
	uint8_t header[FRAME_HEADER_BYTES] = {0};
	struct iovec parts[] = {{header, sizeof header}, {buffer, FRAME_PAYLOAD_MAX_BYTES}};
	union one_descriptor control = {.space = {0}};
	struct msghdr message = {.msg_iov = parts,
	                         .msg_iovlen = 2,
	                         .msg_control = &control,
	                         .msg_controllen = fd ? CMSG_LEN(sizeof(int)) : 0};
	const size_t length = TRY(transfer(SYS_recvmsg, channel, &message, MSG_CMSG_CLOEXEC));
	OWNED(host_fd) attached = {-1};
	if (control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&attached.number, CMSG_DATA(&control.header), sizeof(int));
	if (length == 0)
		return -EPIPE;
	if (length < sizeof header || (message.msg_flags & MSG_TRUNC))
		return -EBADMSG;

	TRY(frame_header_decode((struct bytes){header, sizeof header}, length - sizeof header, out));
	out->payload.data = buffer;
	if (fd)
		fd->number = host_fd_take(&attached);
	return 0;
}
