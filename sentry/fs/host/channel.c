#include "sentry/fs/host/channel.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "abi/poll.h"
#include "base/containers.h"
#include "base/host.h"
#include "base/math.h"

#define INPUT_EVENTS (LX_POLLIN | LX_POLLRDNORM)
#define OUTPUT_EVENTS (LX_POLLOUT | LX_POLLWRNORM)

/* Never in use across a blocking point. */
static uint8_t transfer_buffer[RELAY_MAX_DATA_BYTES];

static void descriptor_ready(struct host_watch *watch, uint32_t events)
{
	struct channel *channel = CONTAINER_OF(watch, struct channel, watch);
	const bool has_ended = events & (EPOLLHUP | EPOLLERR);
	channel->wake(channel, has_ended ? events | INPUT_EVENTS | OUTPUT_EVENTS : events);
}

int channel_open(struct channel *channel, struct host_streams *set, uint8_t stream)
{
	const struct stream_description *streams = set->descriptions;
	channel->stream = stream;
	channel->reads_are_relayed = streams[stream].kind != STREAM_PIPE;
	for (uint32_t number = 0; number < set->count; number++) {
		channel->readable |= streams[number].same_as == stream && streams[number].readable;
		channel->writable |= streams[number].same_as == stream && streams[number].writable;
	}

	const uint32_t events = (channel->writable ? OUTPUT_EVENTS : 0) |
	                        (channel->readable && !channel->reads_are_relayed ? INPUT_EVENTS : 0);
	OWNED(host_fd) descriptor = {host_fd_take(&set->descriptors[stream])};
	channel->watch = (struct host_watch){-1, descriptor_ready};
	if (events) {
		channel->watch.fd = descriptor.number;
		TRY(host_watch_add(&channel->watch, events | EPOLLET));
		host_fd_take(&descriptor);
	}
	channel->set = set;
	set->channels[stream] = channel;
	return 0;
}

void channel_close(struct channel *channel)
{
	if (!channel->set)
		return;
	TAKE(channel->set)->channels[channel->stream] = NULL;
	if (channel->watch.fd >= 0)
		host_watch_remove(&channel->watch);
	host_close(channel->watch.fd);
}

void channel_notice(struct channel *channel)
{
	channel->awaits_notice = false;
	channel->wake(channel, INPUT_EVENTS | LX_POLLHUP);
}

int channel_call(struct channel *channel, struct relay_request request, struct bytes *data)
{
	request.stream = channel->stream;
	return channel->set ? relay_call(channel->set->relay, &request, data) : -EIO;
}

/* At most one notice is ever owed, so they cannot crowd signals out of the control socket. */
static int input_call(struct channel *channel, enum relay_call call, uint32_t argument, struct bytes *data)
{
	const struct relay_request request = {call, .notify = !channel->awaits_notice, .argument = argument};
	channel->awaits_notice = true;
	return channel_call(channel, request, data);
}

long channel_read(struct channel *channel, struct io *io)
{
	if (!channel->readable)
		return -EIO;
	const size_t wanted = MIN(io->remaining, sizeof transfer_buffer);
	if (wanted == 0 || !channel->set)
		return 0;

	struct bytes data = {transfer_buffer, 0};
	if (channel->reads_are_relayed)
		TRY(input_call(channel, RELAY_READ, wanted, &data));
	else
		data.length = TRY(host_call(SYS_read, channel->watch.fd, transfer_buffer, wanted));
	return data.length ? io_put(io, data.data, data.length) : 0;
}

long channel_write(struct channel *channel, struct io *io)
{
	if (!channel->writable)
		return -EIO;
	if (io->remaining == 0)
		return 0;
	if (!channel->set)
		return io_skip(io, io->remaining);

	struct io ahead = *io;
	const long length = TRY(io_get(&ahead, transfer_buffer, sizeof transfer_buffer));
	return io_skip(io, TRY(host_call(SYS_write, channel->watch.fd, transfer_buffer, length)));
}

static uint32_t descriptor_poll(int fd, uint32_t events)
{
	struct pollfd ready = {.fd = fd, .events = events};
	const struct timespec at_once = {0};
	return host_call(SYS_ppoll, &ready, 1, &at_once, NULL) > 0 ? ready.revents : 0;
}

/* A notice for input that is known to be there would only wake an epoll to poll, and ask for another. */
static uint32_t relayed_input_poll(struct channel *channel)
{
	int events = channel_call(channel, (struct relay_request){.call = RELAY_POLL}, NULL);
	if (events == 0 && !channel->awaits_notice)
		events = input_call(channel, RELAY_POLL, 0, NULL);
	return events < 0 ? LX_POLLERR : (uint32_t)events;
}

uint32_t channel_poll(struct channel *channel)
{
	if (!channel->set)
		return (channel->readable ? INPUT_EVENTS | LX_POLLHUP : 0) |
		       (channel->writable ? OUTPUT_EVENTS : 0);
	if (!channel->reads_are_relayed)
		return descriptor_poll(channel->watch.fd, INPUT_EVENTS | OUTPUT_EVENTS);
	return (channel->writable ? descriptor_poll(channel->watch.fd, OUTPUT_EVENTS) : 0) |
	       (channel->readable ? relayed_input_poll(channel) : 0);
}

int channel_count_input(struct channel *channel)
{
	if (!channel->set)
		return 0;
	if (channel->reads_are_relayed && channel->readable)
		return channel_call(channel, (struct relay_request){.call = RELAY_COUNT_INPUT}, NULL);
	int count = 0;
	if (!channel->reads_are_relayed)
		TRY(host_call(SYS_ioctl, channel->watch.fd, FIONREAD, &count));
	return count;
}
