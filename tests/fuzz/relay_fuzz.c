/* The Sentry's calls on the launcher's streams. Each accepted form is the only one. */
#include <string.h>

#include "sentry/boot/description.h"
#include "sentry/fs/host/relay_protocol.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct relay_request request;
	if (relay_request_decode((struct bytes){data, size}, &request) < 0)
		return 0;
	CHECK(request.call < RELAY_CALL_COUNT && request.stream < PROCESS_MAX_STREAMS);
	CHECK(request.argument <= RELAY_MAX_DATA_BYTES);
	/* The launcher adds it to an ioctl's number. */
	CHECK(request.call != RELAY_SET_SETTINGS || LX_TCSETS2 + request.argument <= LX_TCSETSF2);

	uint8_t again[RELAY_MAX_REQUEST_BYTES];
	struct writer writer = writer_over(again, sizeof again);
	relay_request_encode(&request, &writer);
	CHECK(writer.length == size && memcmp(again, data, size) == 0);
	return 0;
}
