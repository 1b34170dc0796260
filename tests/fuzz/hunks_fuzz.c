/* The input is two texts with a '|' between them. Their hunks must turn the first into the second. */
#include <stdlib.h>
#include <string.h>

#include "launcher/stage/hunks.h"
#include "tests/fuzz/fuzz.h"

static struct bytes line_take(struct bytes *text)
{
	const uint8_t *end = text->length ? memchr(text->data, '\n', text->length) : NULL;
	const struct bytes line = {text->data, end ? (size_t)(end + 1 - text->data) : text->length};
	*text = (struct bytes){text->data + line.length, text->length - line.length};
	return line;
}

static void line_expect(struct bytes *text, struct bytes expected)
{
	const struct bytes line = line_take(text);
	CHECK(line.length == expected.length && memcmp(line.data, expected.data, line.length) == 0);
}

static void hunks_check(struct bytes hunks, struct bytes before, struct bytes after)
{
	for (long passed = 0; hunks.length;) {
		const struct bytes line = line_take(&hunks);
		const uint8_t sign = line.data[0];
		if (sign == '@') {
			const long start = strtol((const char *)line.data + strlen("@@ -"), NULL, 10);
			for (; passed + 1 < start; passed++)
				line_expect(&after, line_take(&before));
			continue;
		}
		const bool lacks_newline = hunks.length && hunks.data[0] == '\\';
		if (lacks_newline)
			line_take(&hunks);
		const struct bytes content = {line.data + 1, line.length - 1 - lacks_newline};
		if (sign != '+')
			line_expect(&before, content);
		if (sign != '-')
			line_expect(&after, content);
		passed += sign != '+';
	}
	while (before.length || after.length)
		line_expect(&after, line_take(&before));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *divider = size ? memchr(data, '|', size) : NULL;
	if (!divider || size > HUNKS_MAX_TEXT_BYTES)
		return 0;
	const struct bytes before = {data, divider - data};
	const struct bytes after = {divider + 1, size - before.length - 1};
	OWNED(text) hunks = {0};
	struct printer printer = {.text = &hunks, .room_bytes = SIZE_MAX};
	if (hunks_print(&printer, before, after) == 0 && printer_finish(&printer) == 0)
		hunks_check(bytes_of_text(&hunks), before, after);
	return 0;
}
