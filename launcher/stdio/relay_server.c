#include "launcher/stdio/relay_server.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "launcher/signals.h"

static int input_poll(int fd)
{
	struct pollfd input = {.fd = fd, .events = POLLIN | POLLRDNORM};
	return poll(&input, 1, 0) > 0 ? input.revents : 0;
}

/* The descriptor is the caller's, and so may be a blocking one, from which another reader may take first. */
static long read_without_waiting(int fd, void *buffer, size_t length)
{
	const long result =
	        input_poll(fd) ? signals_call_briefly(SYS_read, fd, (uintptr_t)buffer, length) : -EAGAIN;
	return result == -EINTR ? -EAGAIN : result;
}

static int input_read(struct streams *streams, const struct relay_request *request, struct writer *data)
{
	if (streams->terminal.fd.number >= 0 && streams->terminal.stream == request->stream)
		TRY(terminal_require_foreground(&streams->terminal, SIGTTIN));

	CHECK(request->argument <= data->capacity);
	const int fd = streams->each[request->stream].input.number;
	data->length = TRY(read_without_waiting(fd, data->data, request->argument));
	return data->length;
}

static int input_serve(struct streams *streams, const struct relay_request *request, struct writer *data)
{
	struct stream *stream = &streams->each[request->stream];
	if (stream->input.number < 0)
		return -EBADF;
	stream->notifies |= request->notify;

	if (request->call == RELAY_READ)
		return input_read(streams, request, data);
	if (request->call == RELAY_POLL)
		return input_poll(stream->input.number);
	int count = 0;
	TRY(host_call(SYS_ioctl, stream->input.number, FIONREAD, &count));
	return count;
}

int relay_serve(struct streams *streams, struct bytes request, struct relay_reply *reply)
{
	struct relay_request decoded;
	TRY(relay_request_decode(request, &decoded));

	struct writer data = writer_over(reply->wire + RELAY_REPLY_HEADER_BYTES, RELAY_MAX_DATA_BYTES);
	const bool is_for_input = decoded.call <= RELAY_COUNT_INPUT;
	reply->result = is_for_input ? input_serve(streams, &decoded, &data)
	                             : terminal_serve(&streams->terminal, &decoded, &data);

	struct writer header = writer_over(reply->wire, RELAY_REPLY_HEADER_BYTES);
	writer_u32(&header, reply->result);
	reply->length = header.length + data.length;
	return 0;
}
