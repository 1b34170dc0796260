#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/math.h"
#include "launcher/audit/report.h"
#include "launcher/escape.h"

#define SHORT_LIST_LINES 20
/* Of 2006-01-02T15:04:05.000000Z. */
#define DATE_CHARACTERS 10
#define CLOCK_CHARACTERS 8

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

static int section_print(const struct section *section, const struct tally *tally, size_t most, FILE *out)
{
	fputc('\n', out);
	escape_print_line(out, "%s: %" PRIu64, section->title, tally->total);
	const struct tally_entry *entry = tally->first;
	for (size_t i = 0; entry && i < most; i++, entry = entry->next) {
		OWNED(text) description = {0};
		section->describe(entry->parts, &description);
		TRY(text_status(&description));
		escape_print_line(out, "%7" PRIu64 "  %s", entry->count, text_string(&description));
	}
	if (entry)
		escape_print_line(out, "%7s  and %zu more; --all lists them", "", tally->count - most);
	return 0;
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

int summary_print(const struct digest *digest, bool shows_all, FILE *out)
{
	for (const struct tally_entry *run = digest->topics[TOPIC_RUNS].first; run; run = run->next) {
		const char *time = run->parts[1];
		escape_print_line(out, "%.*s %.*s UTC in %s: %s", DATE_CHARACTERS, time, CLOCK_CHARACTERS,
		                  time + MIN(strlen(time), DATE_CHARACTERS + 1), run->parts[2],
		                  run->parts[3]);
		escape_print_line(out, "  %s", exit_find(digest, run->parts[0]));
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		const struct tally *tally = &digest->topics[sections[i].topic];
		/* Noise must not push a denial or a connection out of sight. */
		const bool may_be_cut = !shows_all && (sections[i].topic == TOPIC_PROGRAMS ||
		                                       sections[i].topic == TOPIC_FILES ||
		                                       sections[i].topic == TOPIC_FAILURES);
		if (tally->count)
			TRY(section_print(&sections[i], tally, may_be_cut ? SHORT_LIST_LINES : SIZE_MAX,
			                  out));
	}
	return 0;
}
