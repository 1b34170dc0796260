/* What the file Gofer decodes. Each accepted form is the only one, and each name is a single component. */
#include <string.h>

#include "gofer/rpc/request.h"
#include "tests/fuzz/fuzz.h"

static void name_check(const char *name)
{
	CHECK(!name || (name[0] && strlen(name) <= GOFER_MAX_NAME_BYTES && !strchr(name, '/') &&
	                strcmp(name, ".") != 0 && strcmp(name, "..") != 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct gofer_request request;
	if (size > GOFER_MAX_MESSAGE_BYTES || gofer_request_decode((struct bytes){data, size}, &request) < 0)
		return 0;
	CHECK(request.kind >= GOFER_RELEASE && request.kind < GOFER_KIND_END);
	CHECK(request.release_count <= GOFER_MAX_RELEASES && request.step_count <= GOFER_MAX_STEPS);
	CHECK(!request.text || strlen(request.text) <= GOFER_MAX_TEXT_BYTES);
	name_check(request.name);
	name_check(request.other_name);
	for (size_t i = 0; i < request.step_count; i++)
		name_check(request.steps[i].name);

	static uint8_t again[GOFER_MAX_MESSAGE_BYTES];
	struct writer writer = writer_over(again, sizeof again);
	gofer_request_encode(&writer, &request);
	CHECK(writer.length == size && memcmp(again, data, size) == 0);
	return 0;
}
