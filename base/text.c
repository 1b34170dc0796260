#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"

#define TEXT_FIRST_CAPACITY 256

void text_cleanup(struct text *text)
{
	memory_free(text->data);
	*text = (struct text){0};
}

/* Makes room for `extra` bytes and a NUL. */
static bool text_reserve(struct text *text, size_t extra)
{
	if (extra >= TEXT_MAX_BYTES - text->length)
		text->failed = true;
	if (text->failed)
		return false;
	const size_t needed = text->length + extra + 1;
	if (needed <= text->capacity)
		return true;

	const size_t capacity = MAX(2 * needed, TEXT_FIRST_CAPACITY);
	char *data = memory_resize(text->data, capacity);
	if (!data) {
		text->failed = true;
		return false;
	}
	text->data = data;
	text->capacity = capacity;
	return true;
}

void text_append(struct text *text, struct bytes bytes)
{
	if (bytes.length == 0 || !text_reserve(text, bytes.length))
		return;
	memcpy(text->data + text->length, bytes.data, bytes.length);
	text->length += bytes.length;
	text->data[text->length] = '\0';
}

void text_printf(struct text *text, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);
	if (!text_reserve(text, length < 0 ? SIZE_MAX : (size_t)length))
		return;

	va_start(arguments, format);
	text->length += vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
	va_end(arguments);
}

void text_append_quoted(struct text *text, struct bytes bytes)
{
	text_printf(text, "\"");
	for (size_t i = 0; i < bytes.length; i++) {
		const uint8_t byte = bytes.data[i];
		if (byte == '"' || byte == '\\')
			text_printf(text, "\\%c", byte);
		else if (byte == '\n')
			text_printf(text, "\\n");
		else if (byte < ' ' || byte > '~')
			text_printf(text, "\\%03o", byte);
		else
			text_append(text, (struct bytes){&byte, 1});
	}
	text_printf(text, "\"");
}

const char *text_string(const struct text *text)
{
	return text->length ? text->data : "";
}

struct bytes bytes_of_text(const struct text *text)
{
	return (struct bytes){(const uint8_t *)text_string(text), text->length};
}

int text_status(const struct text *text)
{
	return text->failed ? -ENOMEM : 0;
}
