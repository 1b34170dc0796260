#include "sentry/fs/host/relay.h"

#include "abi/errno.h"
#include "base/message.h"
#include "sentry/boot/control.h"
#include "sentry/boot/launcher_link.h"

static int relay_exchange(const struct relay_request *request, int32_t *result, struct bytes *data)
{
	uint8_t buffer[RELAY_MAX_REQUEST_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	relay_request_encode(request, &writer);
	struct bytes wire;
	TRY(writer_finish(&writer, &wire));
	TRY(message_send(SENTRY_FD_RELAY, wire, -1, 0));

	static uint8_t reply[RELAY_REPLY_HEADER_BYTES + RELAY_MAX_DATA_BYTES];
	const long length = TRY(message_receive(SENTRY_FD_RELAY, reply, sizeof reply, NULL, 0));
	struct reader reader = reader_over((struct bytes){reply, length});
	TRY(reader_i32(&reader, result));
	*data = reader.rest;
	return 0;
}

int relay_call(const struct relay_request *request, struct bytes *data)
{
	int32_t result;
	struct bytes reply_data;
	if (relay_exchange(request, &result, &reply_data) < 0)
		return -EIO;

	/* The signals must be pending before the call restarts, or the job would only stop again. */
	if (result == -EINTR) {
		launcher_link_receive();
		return -ERESTARTSYS;
	}
	if (data)
		*data = reply_data;
	return result;
}
