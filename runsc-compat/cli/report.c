#include "runsc-compat/cli/report.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/host/files.h"

#define MESSAGE_MAX_BYTES 4096
#define ESCAPE_BYTES 4
#define LOG_MODE 0644

struct log_file {
	int fd;
	bool as_json;
};

static struct {
	struct log_file main;
	struct log_file debug;
	enum report_level lowest;
	enum report_level lowest_on_stderr;
	const char *context;
	bool lenient;
	void (*divert)(enum report_level level, const char *message);
} logs = {
        .main = {.fd = STDERR_FILENO},
        .debug = {.fd = -1},
        .lowest = LEVEL_WARNING,
        .context = "",
};

static void line_format(struct text *line, bool as_json, enum report_level level, const char *message)
{
	static const char *const level_names[] = {"debug", "info", "warning", "error"};
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	const struct time_text time = time_format((struct timespec){.tv_sec = now.tv_sec});

	json_object *string = json_object_new_string(message);
	const char *quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (as_json)
		text_printf(line, "{\"level\":\"%s\",\"msg\":%s,\"time\":\"%s\"}\n", level_names[level],
		            quoted, time.text);
	else
		text_printf(line, "time=\"%s\" level=%s msg=%s\n", time.text, level_names[level], quoted);
	json_object_put(string);
}

static void log_file_write(struct log_file file, enum report_level level, const char *message)
{
	if (file.fd < 0 || (file.fd == STDERR_FILENO && level < logs.lowest_on_stderr))
		return;
	OWNED(text) line = {0};
	line_format(&line, file.as_json, level, message);
	IGNORE(stream_write(file.fd, bytes_of_string(text_string(&line))));
}

static void message_write(enum report_level level, const char *message)
{
	uint8_t escaped[(ESCAPE_BYTES + 1) * MESSAGE_MAX_BYTES];
	struct writer writer = writer_over(escaped, sizeof escaped - 1);
	if (level == LEVEL_ERROR)
		writer_bytes(&writer, bytes_of_string(logs.context));
	log_escape(&writer, bytes_of_string(message));
	escaped[writer.length] = '\0';

	log_file_write(logs.debug, level, (const char *)escaped);
	if (level >= logs.lowest)
		log_file_write(logs.main, level, (const char *)escaped);
	if (level == LEVEL_ERROR && logs.main.fd != STDERR_FILENO) {
		escaped[writer.length] = '\n';
		IGNORE(stream_write(STDERR_FILENO, (struct bytes){escaped, writer.length + 1}));
	}
}

void report(enum report_level level, const char *format, ...)
{
	char message[MESSAGE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);

	if (level == LEVEL_ERROR && logs.lenient)
		level = LEVEL_WARNING;
	(logs.divert ? logs.divert : message_write)(level, message);
}

static void error_report(const char *message)
{
	report(LEVEL_ERROR, "%s", message);
}

void report_init(void)
{
	log_sink = error_report;
}

static int log_file_open(const char *path, bool as_json, struct log_file *file)
{
	if (path) {
		const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, LOG_MODE);
		if (fd < 0)
			return REFUSE("cannot open the log %s: %s", path, error_text(-errno));
		file->fd = fd;
	}
	file->as_json = as_json;
	return 0;
}

int report_open(const struct report_settings *settings)
{
	if (settings->debug && !settings->debug_path)
		logs.lowest = LEVEL_DEBUG;
	else if (settings->path)
		logs.lowest = LEVEL_INFO;
	TRY(log_file_open(settings->path, settings->as_json, &logs.main));
	return log_file_open(settings->debug_path, settings->debug_as_json, &logs.debug);
}

void report_set_context(const char *context)
{
	logs.context = context;
}

bool report_set_lenient(bool lenient)
{
	const bool was_lenient = logs.lenient;
	logs.lenient = lenient;
	return was_lenient;
}

void report_divert(void (*divert)(enum report_level level, const char *message))
{
	logs.divert = divert;
}

int report_debug_fd(void)
{
	return logs.debug.fd;
}

void report_spare_stderr(void)
{
	logs.lowest_on_stderr = LEVEL_ERROR;
}
