#include <string.h>

#include "sentry/boot/control.h"
#include "sentry/boot/request.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes wire = {data, size};
	struct control_message message;
	if (control_message_decode(wire, &message) == 0)
		CHECK(message.kind < CONTROL_KIND_COUNT && message.error <= 0);

	struct container_request request;
	if (container_request_decode(wire, &request) == 0)
		CHECK(request.kind < REQUEST_KIND_COUNT && strlen(request.container_id) < size);

	OWNED(container_reply) reply = {0};
	if (container_reply_decode(wire, &reply) == 0)
		for (uint32_t i = 0; i < reply.process_count; i++)
			CHECK(memchr(reply.processes[i].command, '\0', REQUEST_COMMAND_BYTES));
	return 0;
}
