#include "base/log.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/utf8.h"

#define MESSAGE_MAX_BYTES 2048
#define ESCAPE_BYTES 4
#define PREFIX "sentry: "

void (*log_unsupported_sink)(const char *message);
void (*log_sink)(const char *message);

void log_escape(struct writer *line, struct bytes message)
{
	for (size_t i = 0; i < message.length;) {
		uint32_t code = 0;
		const size_t length =
		        utf8_decode((struct bytes){message.data + i, message.length - i}, &code);
		if (length && !character_is_control(code)) {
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

/* FNV-1a */
static uint32_t message_hash(const char *message)
{
	uint32_t hash = 2166136261U;
	for (; *message; message++)
		hash = (hash ^ (uint8_t)*message) * 16777619U;
	return hash;
}

void log_unsupported_once(struct log_site *site, const char *format, ...)
{
	if (site->count == LOG_SITE_MAX_MESSAGES)
		return;
	char message[MESSAGE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);

	const uint32_t hash = message_hash(message);
	for (unsigned i = 0; i < site->count; i++)
		if (site->hashes[i] == hash)
			return;
	site->hashes[site->count++] = hash;
	log_unsupported("%s%s", message,
	                site->count == LOG_SITE_MAX_MESSAGES ? "; no more of this kind are logged" : "");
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
