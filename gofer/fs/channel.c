#include "gofer/fs/channel.h"

#include "base/message.h"
#include "gofer/rpc/request.h"

struct channel channel_prepare(int socket)
{
	struct channel channel = {.socket = socket, .listener = {-1}};
	channel.memory.number = baton_server_prepare(&channel.baton);
	return channel;
}

int channel_greet(struct channel *channel, struct bytes greeting)
{
	OWNED(host_fd) listener = {host_fd_take(&channel->listener)};
	OWNED(host_fd) memory = {host_fd_take(&channel->memory)};
	TRY(message_send(channel->socket, greeting, listener.number, 0));
	if (listener.number < 0)
		return 0;
	host_fd_cleanup(&listener);
	channel->uses_baton = baton_server_start(&channel->baton, channel->socket, memory.number) == 0;
	return 0;
}

long channel_receive(struct channel *channel, void *buffer)
{
	if (channel->uses_baton) {
		const long length = baton_request_receive(&channel->baton, buffer);
		if (length >= 0 || length == -EMSGSIZE)
			return length;
		channel->uses_baton = false;
	}
	return message_receive(channel->socket, buffer, GOFER_MAX_MESSAGE_BYTES, NULL, 0);
}

int channel_reply(struct channel *channel, struct bytes reply, int fd)
{
	return channel->uses_baton ? baton_reply(&channel->baton, channel->socket, reply, fd)
	                           : message_send(channel->socket, reply, fd, 0);
}
