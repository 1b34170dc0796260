/* The send and receive families. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/mm/copy.h"
#include "sentry/net/address.h"
#include "sentry/net/socket.h"
#include "sentry/time/clock.h"
#include "syscall-table/handlers.h"

#define HEADER_FIELD(header_addr, field) GUEST_OFFSET(header_addr, offsetof(struct lx_mmsghdr, field))

long sys_sendto(struct task *task, int32_t fd, guest_addr buffer_addr, uint64_t length, uint32_t flags,
                guest_addr address_addr, int32_t address_length)
{
	struct io io;
	OWNED(file) *file = NULL;
	TRY(io_over_guest(task, buffer_addr, length, &io));
	TRY(socket_file_get(task, fd, &file));
	OWNED(message) message = message_over(&io, flags);
	if (address_addr.value)
		TRY(address_copy_in(task, address_addr, address_length, &message.address));
	return socket_send(socket_of_file(file), &message);
}

long sys_recvfrom(struct task *task, int32_t fd, guest_addr buffer_addr, uint64_t length, uint32_t flags,
                  guest_addr address_addr, guest_addr length_addr)
{
	struct io io;
	OWNED(file) *file = NULL;
	TRY(io_over_guest(task, buffer_addr, length, &io));
	TRY(socket_file_get(task, fd, &file));
	OWNED(message) message = message_over(&io, flags);
	const long count = TRY(socket_receive(socket_of_file(file), &message));
	if (address_addr.value)
		TRY(address_copy_out(task, address_addr, length_addr, &message.address));
	return count;
}

/* A struct msghdr, and the cursor over its buffers. */
struct transfer {
	struct lx_msghdr header;
	struct io_vectors vectors;
	struct io io;
};

static void transfer_cleanup(struct transfer *transfer)
{
	io_vectors_cleanup(&transfer->vectors);
}

static int transfer_copy_in(struct task *task, guest_addr header_addr, struct transfer *transfer)
{
	struct lx_msghdr *header = &transfer->header;
	TRY(copy_in(task, header, header_addr, sizeof *header));
	if (!header->name.value)
		header->name_length = 0;
	if (header->name_length < 0)
		return -EINVAL;
	if (header->vector_count > LX_IOV_MAX)
		return -EMSGSIZE;
	return io_over_vectors(task, header->vectors, header->vector_count, &transfer->vectors,
	                       &transfer->io);
}

static int control_copy_in(struct message *message, const struct socket *socket,
                           const struct lx_msghdr *header)
{
	if (header->control_length == 0)
		return 0;
	SCOPED uint8_t *control = header->control_length <= CONTROL_MAX_BYTES
	                                  ? memory_alloc_uninitialised(header->control_length)
	                                  : NULL;
	if (!control)
		return -ENOBUFS;
	TRY(copy_in(message->io->task, control, header->control, header->control_length));
	return message_parse_control(message, socket, (struct bytes){control, header->control_length});
}

/* `is_whole` tells whether all of the message went. */
static long send_message(struct task *task, struct socket *socket, guest_addr header_addr, uint32_t flags,
                         bool *is_whole)
{
	OWNED(transfer) transfer = {0};
	TRY(transfer_copy_in(task, header_addr, &transfer));
	const struct lx_msghdr *header = &transfer.header;
	OWNED(message) message = message_over(&transfer.io, flags);
	TRY(address_copy_in(task, header->name, MIN(header->name_length, LX_SOCKADDR_MAX_BYTES),
	                    &message.address));
	TRY(control_copy_in(&message, socket, header));
	const long count = socket_send(socket, &message);
	*is_whole = transfer.io.remaining == 0;
	return count;
}

static long receive_message(struct task *task, struct socket *socket, guest_addr header_addr, uint32_t flags)
{
	OWNED(transfer) transfer = {0};
	TRY(transfer_copy_in(task, header_addr, &transfer));
	struct lx_msghdr *header = &transfer.header;
	OWNED(message) message = message_over(&transfer.io, flags);
	const long count = TRY(socket_receive(socket, &message));

	header->control_length = message_write_control(
	        &message, socket, (struct lx_iovec){header->control, header->control_length});
	header->flags = message.result_flags | (flags & LX_MSG_CMSG_CLOEXEC);
	if (header->name.value)
		TRY(address_copy_out(task, header->name, HEADER_FIELD(header_addr, header.name_length),
		                     &message.address));
	const size_t start = offsetof(struct lx_msghdr, control_length);
	TRY(copy_out(task, GUEST_OFFSET(header_addr, start), (const char *)header + start,
	             offsetof(struct lx_msghdr, padding) - start));
	return count;
}

static int get_for_messages(struct task *task, int32_t fd, uint32_t flags, struct file **out)
{
	return flags & LX_MSG_CMSG_COMPAT ? -EINVAL : socket_file_get(task, fd, out);
}

long sys_sendmsg(struct task *task, int32_t fd, guest_addr header_addr, uint32_t flags)
{
	OWNED(file) *file = NULL;
	TRY(get_for_messages(task, fd, flags, &file));
	bool is_whole;
	return send_message(task, socket_of_file(file), header_addr, flags, &is_whole);
}

long sys_recvmsg(struct task *task, int32_t fd, guest_addr header_addr, uint32_t flags)
{
	OWNED(file) *file = NULL;
	TRY(get_for_messages(task, fd, flags, &file));
	return receive_message(task, socket_of_file(file), header_addr, flags);
}

/* Passes on an error; otherwise stores the length in a struct mmsghdr. */
static int record_length(struct task *task, guest_addr header_addr, long result)
{
	const uint32_t length = TRY(result);
	return copy_out(task, HEADER_FIELD(header_addr, length), &length, sizeof length);
}

long sys_sendmmsg(struct task *task, int32_t fd, guest_addr headers_addr, uint32_t count, uint32_t flags)
{
	OWNED(file) *file = NULL;
	TRY(get_for_messages(task, fd, flags, &file));
	bool is_whole = true;
	uint32_t sent = 0;
	for (; sent < MIN(count, LX_IOV_MAX) && is_whole; sent++) {
		const guest_addr header_addr = GUEST_OFFSET(headers_addr, sent * sizeof(struct lx_mmsghdr));
		const int result = record_length(
		        task, header_addr,
		        send_message(task, socket_of_file(file), header_addr, flags, &is_whole));
		if (result < 0)
			return sent > 0 ? (long)sent : result;
	}
	return sent;
}

/* As on Linux, the timeout is looked at only between messages. */
long sys_recvmmsg(struct task *task, int32_t fd, guest_addr headers_addr, uint32_t count, uint32_t flags,
                  guest_addr timeout_addr)
{
	int64_t deadline_ns;
	OWNED(file) *file = NULL;
	TRY(deadline_copy_in(task, timeout_addr, &deadline_ns));
	TRY(get_for_messages(task, fd, flags, &file));
	struct socket *socket = socket_of_file(file);
	uint32_t received = 0;
	while (received < MIN(count, LX_IOV_MAX) && (received == 0 || monotonic_now_ns() < deadline_ns)) {
		const guest_addr header_addr =
		        GUEST_OFFSET(headers_addr, received * sizeof(struct lx_mmsghdr));
		const int result =
		        record_length(task, header_addr, receive_message(task, socket, header_addr, flags));
		if (result < 0 && received == 0)
			return result;
		if (result < 0 && result != -EAGAIN && result != -ERESTARTSYS && result != -EINTR)
			socket->error = result;
		if (result < 0)
			break;
		received++;
		if (flags & LX_MSG_WAITFORONE)
			flags |= LX_MSG_DONTWAIT;
	}
	if (timeout_addr.value && received > 0)
		TRY(timespec_copy_out(task, timeout_addr, deadline_remaining_ns(deadline_ns)));
	return received;
}
