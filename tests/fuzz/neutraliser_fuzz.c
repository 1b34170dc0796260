/* No workflow command is left in the output, and nothing but spaces and a last newline is added to it. */
#include <string.h>

#include "base/memory.h"
#include "launcher/actions/neutraliser.h"
#include "tests/fuzz/fuzz.h"

static bool starts_with(struct bytes text, size_t position, const char *start)
{
	return text.length - position >= strlen(start) &&
	       memcmp(text.data + position, start, strlen(start)) == 0;
}

static void no_command_check(struct bytes output)
{
	bool line_is_blank = true;
	for (size_t i = 0; i < output.length; i++) {
		CHECK(!starts_with(output, i, "##[echo") &&
		      !(line_is_blank && starts_with(output, i, "::echo")));
		const uint8_t byte = output.data[i];
		line_is_blank =
		        byte == '\n' || byte == '\r' || (line_is_blank && (byte == ' ' || byte == '\t'));
	}
}

static void nothing_lost_check(struct bytes input, struct bytes output)
{
	size_t matched = 0;
	for (size_t i = 0; i < output.length; i++) {
		if (matched < input.length && output.data[i] == input.data[matched])
			matched++;
		else
			CHECK(output.data[i] == (matched < input.length ? ' ' : '\n'));
	}
	CHECK(matched == input.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED uint8_t *buffer = memory_alloc(NEUTRALISER_OUTPUT_BYTES(size));
	CHECK(buffer);
	struct writer writer = writer_over(buffer, NEUTRALISER_OUTPUT_BYTES(size));
	struct neutraliser neutraliser = {0};
	for (size_t i = 0; i < size; i++)
		neutraliser_feed(&neutraliser, (struct bytes){data + i, 1}, &writer);
	neutraliser_end(&neutraliser, &writer);

	struct bytes output;
	CHECK(writer_finish(&writer, &output) == 0);
	no_command_check(output);
	nothing_lost_check((struct bytes){data, size}, output);
	return 0;
}
