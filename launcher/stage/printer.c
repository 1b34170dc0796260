#include "launcher/stage/printer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/math.h"
#include "launcher/escape.h"

#define PIECE_BYTES 1024
#define MAX_CHARACTER_BYTES 4

static void bytes_put(struct printer *printer, struct bytes bytes)
{
	if (printer->error < 0 || bytes.length == 0)
		return;
	if (!printer->text) {
		if (fwrite(bytes.data, bytes.length, 1, stdout) != 1)
			printer->error = errno ? -errno : -EIO;
	} else if (bytes.length > printer->room_bytes) {
		printer->error = -EMSGSIZE;
	} else {
		text_append(printer->text, bytes);
		printer->room_bytes -= bytes.length;
		printer->error = text_status(printer->text);
	}
}

void printer_printf(struct printer *printer, const char *format, ...)
{
	char piece[PIECE_BYTES];
	va_list arguments;
	va_start(arguments, format);
	const int length = vsnprintf(piece, sizeof piece, format, arguments);
	va_end(arguments);
	CHECK(length >= 0 && length < PIECE_BYTES);
	bytes_put(printer, bytes_of_string(piece));
}

static bool continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

static void escaped_put(struct printer *printer, struct bytes bytes)
{
	while (bytes.length > 0 && printer->error == 0) {
		size_t length = MIN(bytes.length, PIECE_BYTES - MAX_CHARACTER_BYTES);
		while (length < MIN(bytes.length, PIECE_BYTES) && continues_character(bytes.data[length]))
			length++;
		uint8_t escaped[PIECE_BYTES * ESCAPE_MAX_GROWTH];
		struct writer writer = writer_over(escaped, sizeof escaped);
		log_escape(&writer, (struct bytes){bytes.data, length});
		bytes_put(printer, (struct bytes){escaped, writer.length});
		bytes = (struct bytes){bytes.data + length, bytes.length - length};
	}
}

void printer_put_name(struct printer *printer, const char *name)
{
	escaped_put(printer, bytes_of_string(name));
}

void printer_put_content(struct printer *printer, struct bytes content)
{
	if (!printer->is_for_reading) {
		bytes_put(printer, content);
		return;
	}
	size_t start = 0;
	for (size_t i = 0; i < content.length; i++) {
		if (content.data[i] != '\t' && content.data[i] != '\n')
			continue;
		escaped_put(printer, (struct bytes){content.data + start, i - start});
		bytes_put(printer, (struct bytes){content.data + i, 1});
		start = i + 1;
	}
	escaped_put(printer, (struct bytes){content.data + start, content.length - start});
}

int printer_finish(struct printer *printer)
{
	if (!printer->text && printer->error == 0 && fflush(stdout) != 0)
		printer->error = -errno;
	return printer->error;
}
