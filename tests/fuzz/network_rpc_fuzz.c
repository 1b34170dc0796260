/* What the Sentry, the network Gofer and the launcher decode of each other. Each accepted form is the only
 * one. */
#include "gofer/rpc/network.h"
#include "gofer/rpc/network_interfaces.h"
#include "gofer/rpc/network_settings.h"
#include "tests/fuzz/fuzz.h"

static uint8_t buffer[NETWORK_SETTINGS_MAX_BYTES];

static void check_rewritten(struct writer *writer, struct bytes wire)
{
	CHECK(writer->length == wire.length && memcmp(buffer, wire.data, wire.length) == 0);
	*writer = writer_over(buffer, sizeof buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes wire = {data, MIN(size, sizeof buffer)};
	struct writer writer = writer_over(buffer, sizeof buffer);
	struct network_request request;
	if (network_request_decode(wire, &request) == 0) {
		network_request_encode(&request, &writer);
		check_rewritten(&writer, wire);
	}
	struct network_reply reply;
	if (network_reply_decode(wire, &reply) == 0) {
		network_reply_encode(&reply, &writer);
		check_rewritten(&writer, wire);
	}
	static struct interfaces interfaces;
	if (interfaces_decode(wire, &interfaces) == 0) {
		interfaces_encode(&interfaces, &writer);
		check_rewritten(&writer, wire);
	}
	static struct network_settings settings;
	struct reader reader = reader_over(wire);
	if (network_settings_decode(&reader, &settings) == 0 && reader_expect_end(&reader) == 0) {
		network_settings_encode(&settings, &writer);
		check_rewritten(&writer, wire);
	}
	struct frame frame;
	if (size >= FRAME_HEADER_BYTES && frame_header_decode((struct bytes){data, FRAME_HEADER_BYTES},
	                                                      size - FRAME_HEADER_BYTES, &frame) == 0)
		CHECK(frame.kind != FRAME_DATA || frame.payload.length > 0);
	return 0;
}
