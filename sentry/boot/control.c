#include "sentry/boot/control.h"

#include <sys/socket.h>

#include "base/message.h"

#define MESSAGE_BYTES 12
#define LARGEST_ERRNO 4095

int control_message_decode(struct bytes wire, struct control_message *out)
{
	struct reader reader = reader_over(wire);
	struct control_message message = {0};
	uint32_t kind;

	TRY(reader_u32(&reader, &kind));
	TRY(reader_u32(&reader, &message.subject));
	TRY(reader_i32(&reader, &message.error));
	TRY(reader_expect_end(&reader));
	if (kind >= CONTROL_KIND_COUNT || message.error > 0 || message.error < -LARGEST_ERRNO)
		return -EBADMSG;

	message.kind = kind;
	*out = message;
	return 0;
}

int control_send_with(int socket, struct control_message message, int fd)
{
	uint8_t buffer[MESSAGE_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	writer_u32(&writer, message.kind);
	writer_u32(&writer, message.subject);
	writer_u32(&writer, message.error);

	struct bytes wire;
	TRY(writer_finish(&writer, &wire));
	return message_send(socket, wire, fd, MSG_DONTWAIT);
}

int control_receive_with(int socket, struct control_message *out, struct host_fd *fd)
{
	uint8_t buffer[MESSAGE_BYTES];
	const long length = TRY(message_receive(socket, buffer, sizeof buffer, fd, MSG_DONTWAIT));
	return control_message_decode((struct bytes){buffer, length}, out);
}

int control_send(int socket, struct control_message message)
{
	return control_send_with(socket, message, -1);
}

int control_receive(int socket, struct control_message *out)
{
	return control_receive_with(socket, out, NULL);
}
