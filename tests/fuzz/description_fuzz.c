#include "base/memory.h"
#include "sentry/boot/description.h"
#include "tests/fuzz/fuzz.h"

static void decode(struct bytes wire, int (*decoder)(struct bytes wire, struct description *out))
{
	OWNED(description) description = {0};
	if (decoder(wire, &description) < 0)
		return;
	const struct process_description *process = &description.process;
	CHECK(process_stream_count(process) <= PROCESS_MAX_STREAMS);
	CHECK(!process->arguments.strings[process->arguments.count]);
	for (uint32_t number = 0; number < process_stream_count(process); number++)
		CHECK(process->streams[number].same_as <= number);
	for (uint32_t i = 0; i < description.container.mount_count; i++)
		CHECK(description.container.mounts[i].destination[0] == '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t used_bytes = memory_used_bytes();
	decode((struct bytes){data, size}, description_decode);
	decode((struct bytes){data, size}, description_decode_guest);
	CHECK(memory_used_bytes() == used_bytes);
	return 0;
}
