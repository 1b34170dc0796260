#include "launcher/escape.h"

#include <stdarg.h>

#include "base/log.h"
#include "base/memory.h"

#define LINE_MAX_BYTES 32768

void escape_append(struct text *out, struct bytes bytes)
{
	const size_t capacity = ESCAPE_MAX_GROWTH * bytes.length + 1;
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(capacity);
	if (!buffer) {
		out->failed = true;
		return;
	}
	struct writer escaped = writer_over(buffer, capacity);
	log_escape(&escaped, bytes);
	text_append(out, (struct bytes){buffer, escaped.length});
}

void escape_print_line(FILE *file, const char *format, ...)
{
	static char line[LINE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);

	static uint8_t buffer[ESCAPE_MAX_GROWTH * sizeof line];
	struct writer escaped = writer_over(buffer, sizeof buffer);
	log_escape(&escaped, bytes_of_string(line));
	fprintf(file, "%.*s\n", (int)escaped.length, (const char *)buffer);
}
