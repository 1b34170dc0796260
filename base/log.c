#include "base/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"

#define MESSAGE_MAX_BYTES 2048
#define ESCAPE_BYTES 4
#define PREFIX "sentry: "

void (*log_unsupported_sink)(const char *message);
void (*log_sink)(const char *message);

/* The length of the printable character that `bytes` starts with, or 0. */
static size_t printable_length(const uint8_t *bytes, size_t available)
{
	const uint8_t first = bytes[0];
	if (first < 0x80)
		return first >= ' ' && first != 0x7f;
	if (first < 0xc2 || first > 0xf4)
		return 0;

	const size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	if (length > available)
		return 0;
	uint32_t code = first & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}

	/* Below these lie the C1 controls and the overlong forms. */
	static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
	const bool reorders_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	const bool is_scalar = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
	return code >= smallest[length] && is_scalar && !reorders_text ? length : 0;
}

void log_escape(struct writer *line, struct bytes message)
{
	for (size_t i = 0; i < message.length;) {
		const size_t length = printable_length(message.data + i, message.length - i);
		if (length) {
			writer_bytes(line, (struct bytes){message.data + i, length});
			i += length;
			continue;
		}
		char escape[ESCAPE_BYTES + 1];
		snprintf(escape, sizeof escape, "\\x%02x", message.data[i++]);
		writer_bytes(line, bytes_of_string(escape));
	}
}

static void stderr_write(const uint8_t *data, size_t length)
{
	while (length > 0) {
		const long written = host_call(SYS_write, STDERR_FILENO, data, length);
		if (written == -EAGAIN) {
			struct pollfd writable = {.fd = STDERR_FILENO, .events = POLLOUT};
			IGNORE(host_call(SYS_ppoll, &writable, 1, NULL, NULL));
		} else if (written > 0) {
			data += written;
			length -= written;
		} else if (written != -EINTR) {
			return;
		}
	}
}

__attribute__((format(printf, 1, 0))) static void log_write(const char *format, va_list arguments)
{
	char message[MESSAGE_MAX_BYTES];
	vsnprintf(message, sizeof message, format, arguments);
	if (log_sink) {
		log_sink(message);
		return;
	}

	uint8_t buffer[sizeof PREFIX + ESCAPE_BYTES * sizeof message];
	struct writer line = writer_over(buffer, sizeof buffer);
	writer_bytes(&line, bytes_of_string(PREFIX));
	log_escape(&line, bytes_of_string(message));
	writer_u8(&line, '\n');
	stderr_write(line.data, line.length);
}

void log_line(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	log_write(format, arguments);
	va_end(arguments);
}

void log_unsupported(const char *format, ...)
{
	if (!log_unsupported_sink)
		return;
	char message[MESSAGE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	log_unsupported_sink(message);
}

bool log_has_room(void)
{
	struct pollfd writable = {.fd = STDERR_FILENO, .events = POLLOUT};
	return host_call(SYS_ppoll, &writable, 1, &(struct timespec){0}, NULL) > 0;
}

void log_fatal(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	log_write(format, arguments);
	va_end(arguments);
	_exit(EXIT_OWN_FAILURE);
}
