/* Sizes, durations, counts, and the search for the nearest spelling. */
#include "base/text.h"
#include "launcher/options/groups.h"
#include "launcher/options/quantity.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(text) text = {0};
	text_append(&text, (struct bytes){data, size});
	uint64_t count = 0;
	uint64_t bytes = 0;
	uint64_t nanoseconds = 0;
	const int size_error = quantity_size(text_string(&text), &bytes);
	if (quantity_count(text_string(&text), &count) == 0)
		CHECK(size_error == 0 && bytes == count);
	IGNORE(quantity_duration(text_string(&text), &nanoseconds));
	CHECK(bytes <= INT64_MAX && nanoseconds <= INT64_MAX);

	struct spelling spelling = {.typed = text_string(&text)};
	option_names_consider(&spelling, false);
	CHECK(spelling.nearest);
	return 0;
}
