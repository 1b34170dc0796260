#include <string.h>

#include "launcher/named/excerpt.h"
#include "tests/fuzz/fuzz.h"

#define NOTE_MAX_BYTES 64
#define REPEATS_PER_STEP 8

/* The first byte says how often the input repeats. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct excerpt excerpt;
	excerpt.total_bytes = 0;
	for (int i = 0; size > 0 && i <= data[0] * REPEATS_PER_STEP; i++)
		excerpt_add(&excerpt, (struct bytes){data, size});

	OWNED(text) text = {0};
	excerpt_print(&excerpt, &text);
	CHECK(text.length <= 2 * EXCERPT_HALF_BYTES + NOTE_MAX_BYTES);
	if (!excerpt_is_whole(&excerpt))
		return 0;
	CHECK(text.length == excerpt.total_bytes);
	for (size_t start = 0; start < text.length; start += size)
		CHECK(memcmp(text.data + start, data, size) == 0);
	return 0;
}
