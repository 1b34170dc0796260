/* A `#!` line. The interpreter is a whole word of the file, and the argument stays on the first line. */
#include <string.h>

#include "sentry/loader/script.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct script_line line;
	if (script_line_decode((struct bytes){data, size}, &line) < 0)
		return 0;
	const size_t length = strnlen(line.interpreter, sizeof line.interpreter);
	CHECK(length > 0 && length < sizeof line.interpreter && !strpbrk(line.interpreter, " \t\n"));
	CHECK(memchr(line.argument, '\0', sizeof line.argument) && !strchr(line.argument, '\n'));

	const uint8_t *name = memmem(data + strlen("#!"), size - strlen("#!"), line.interpreter, length);
	CHECK(name && (name + length == data + size || strchr(" \t\n", name[length])));
	return 0;
}
