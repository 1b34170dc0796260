#include "base/json_text.h"

#include <stdio.h>

#include "base/utf8.h"

/* What a terminal acts on, and what YAML forbids. */
static bool character_is_unsafe(uint32_t code)
{
	return character_is_control(code) || code == 0xfeff || code == 0xfffe || code == 0xffff;
}

void json_text_write(struct writer *writer, struct bytes text)
{
	writer_u8(writer, '"');
	for (size_t i = 0; i < text.length && !writer->overflowed;) {
		uint32_t code = 0;
		const size_t length = utf8_decode((struct bytes){text.data + i, text.length - i}, &code);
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
