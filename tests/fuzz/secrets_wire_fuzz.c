/* What the launcher and the network Gofer exchange about secrets. Whatever is decoded encodes to the same
 * bytes. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "base/memory.h"
#include "gofer/rpc/secrets.h"

static void same_check(const struct writer *writer, struct bytes wire)
{
	CHECK(!writer->overflowed && writer->length == wire.length &&
	      memcmp(writer->data, wire.data, wire.length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes wire = {data, size};
	SCOPED uint8_t *buffer = memory_alloc(size);

	struct secrets_offer offer;
	if (secrets_offer_decode(wire, &offer) == 0) {
		struct writer writer = writer_over(buffer, size);
		secrets_offer_encode(&offer, &writer);
		same_check(&writer, wire);
	}

	struct secrets_answer answer;
	if (secrets_answer_decode(wire, &answer) == 0) {
		struct writer writer = writer_over(buffer, size);
		secrets_answer_encode(&answer, &writer);
		same_check(&writer, wire);
	}
	return 0;
}
