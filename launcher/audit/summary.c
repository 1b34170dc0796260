#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/log.h"
#include "base/math.h"
#include "launcher/audit/report.h"

#define SHORT_LIST_LINES 20
#define MAX_LINE_BYTES 8192
#define ESCAPE_BYTES 4
/* Of 2006-01-02T15:04:05.000000Z. */
#define DATE_CHARACTERS 10
#define CLOCK_CHARACTERS 8

__attribute__((format(printf, 2, 3))) static void line_append(struct text *out, const char *format, ...)
{
	char line[MAX_LINE_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(line, sizeof line, format, arguments);
	va_end(arguments);

	uint8_t buffer[ESCAPE_BYTES * sizeof line];
	struct writer escaped = writer_over(buffer, sizeof buffer);
	log_escape(&escaped, bytes_of_string(line));
	writer_u8(&escaped, '\n');
	text_append(out, (struct bytes){escaped.data, escaped.length});
}

static void single_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%s", parts[0]);
}

static void denial_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%s %s (%s)", parts[0], parts[1], parts[2]);
}

static void limit_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%s: %s", parts[0], parts[1]);
}

static void secret_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%s sent to %s", parts[0], parts[1]);
}

static void connection_describe(const char *const *parts, struct text *out)
{
	if (parts[0][0])
		text_printf(out, "%s port %s (%s, %s)", parts[0], parts[2], parts[3], parts[1]);
	else
		text_printf(out, "%s port %s (%s)", parts[1], parts[2], parts[3]);
}

static void listener_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%s port %s (%s)", parts[0], parts[1], parts[2]);
}

static void file_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%-7s %s%s%s%s", parts[1], parts[0], parts[3][0] ? " from " : "", parts[3],
	            parts[2][0] ? " (staged)" : "");
}

static void failure_describe(const char *const *parts, struct text *out)
{
	text_printf(out, "%-7s %s: %s", parts[1], parts[0], parts[2]);
}

/* What a reviewer needs most comes first. */
static const struct section {
	const char *title;
	enum topic topic;
	void (*describe)(const char *const *parts, struct text *out);
} sections[] = {
        {"Denied", TOPIC_DENIALS, denial_describe},
        {"Limits hit", TOPIC_LIMITS, limit_describe},
        {"Secrets used", TOPIC_SECRETS, secret_describe},
        {"Connections", TOPIC_CONNECTIONS, connection_describe},
        {"Names looked up", TOPIC_LOOKUPS, single_describe},
        {"Host ports listened on", TOPIC_LISTENERS, listener_describe},
        {"Host sockets", TOPIC_SOCKETS, single_describe},
        {"Programs", TOPIC_PROGRAMS, single_describe},
        {"File changes", TOPIC_FILES, file_describe},
        {"File changes that then failed", TOPIC_FAILURES, failure_describe},
        {"Unsupported calls", TOPIC_UNSUPPORTED, single_describe},
};

static void section_write(const struct section *section, const struct tally *tally, size_t most,
                          struct text *out)
{
	line_append(out, "%s", "");
	line_append(out, "%s: %" PRIu64, section->title, tally->total);
	const struct tally_entry *entry = tally->first;
	for (size_t i = 0; entry && i < most; i++, entry = entry->next) {
		OWNED(text) description = {0};
		section->describe(entry->parts, &description);
		line_append(out, "%7" PRIu64 "  %s", entry->count, text_string(&description));
	}
	if (entry)
		line_append(out, "%7s  and %zu more; --all lists them", "", tally->count - most);
}

static const char *exit_find(const struct digest *digest, const char *run)
{
	for (const struct tally_entry *entry = digest->topics[TOPIC_EXITS].first; entry;
	     entry = entry->next) {
		if (strcmp(entry->parts[0], run) == 0)
			return entry->parts[1];
	}
	return "no exit is recorded: it still runs, or sentry was killed";
}

int summary_write(const struct digest *digest, bool shows_all, struct text *out)
{
	for (const struct tally_entry *run = digest->topics[TOPIC_RUNS].first; run; run = run->next) {
		const char *time = run->parts[1];
		line_append(out, "%.*s %.*s UTC in %s: %s", DATE_CHARACTERS, time, CLOCK_CHARACTERS,
		            time + MIN(strlen(time), DATE_CHARACTERS + 1), run->parts[2], run->parts[3]);
		line_append(out, "  %s", exit_find(digest, run->parts[0]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		const struct tally *tally = &digest->topics[sections[i].topic];
		/* Noise must not push a denial or a connection out of sight. */
		const bool may_be_cut = !shows_all && (sections[i].topic == TOPIC_PROGRAMS ||
		                                       sections[i].topic == TOPIC_FILES ||
		                                       sections[i].topic == TOPIC_FAILURES);
		if (tally->count)
			section_write(&sections[i], tally, may_be_cut ? SHORT_LIST_LINES : SIZE_MAX, out);
	}
	return text_status(out);
}
