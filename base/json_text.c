#include "base/json_text.h"

#include <stdio.h>

/* Returns the length of the character that `bytes` starts with, or 0 if it is malformed. */
static size_t character_decode(const uint8_t *bytes, size_t available, uint32_t *out)
{
	const uint8_t first = bytes[0];
	const size_t length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	if (length > available || (length > 1 && (first < 0xc2 || first > 0xf4)))
		return 0;
	uint32_t code = length == 1 ? first : first & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*out = code;
	return length;
}

/* Controls, what breaks or reorders a line, and what YAML forbids. */
static bool character_is_unsafe(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || code == 0xfffe || code == 0xffff;
}

void json_text_write(struct writer *writer, struct bytes text)
{
	writer_u8(writer, '"');
	for (size_t i = 0; i < text.length && !writer->overflowed;) {
		uint32_t code = 0;
		const size_t length = character_decode(text.data + i, text.length - i, &code);
		char escape[sizeof "\\u10ffff"] = "";
		if (!length)
			snprintf(escape, sizeof escape, "\\\\x%02x", text.data[i]);
		else if (code == '"' || code == '\\' || code == '\n')
			snprintf(escape, sizeof escape, "\\%c", code == '\n' ? 'n' : (char)code);
		else if (character_is_unsafe(code))
			snprintf(escape, sizeof escape, "\\u%04x", (uint16_t)code);
		writer_bytes(writer,
		             *escape ? bytes_of_string(escape) : (struct bytes){text.data + i, length});
		i += length ? length : 1;
	}
	writer_u8(writer, '"');
}
