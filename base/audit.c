#include "base/audit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/host.h"
#include "base/json_text.h"

#define SECONDS_PER_DAY 86400
#define DAYS_PER_ERA 146097
/* From 0000-03-01, where an era of 400 years starts, to 1970-01-01. */
#define EPOCH_DAY 719468

static const char *const source_names[] = {
        [AUDIT_LAUNCHER] = "launcher",
        [AUDIT_FILE_GOFER] = "file-gofer",
        [AUDIT_NETWORK_GOFER] = "network-gofer",
        [AUDIT_KERNEL] = "kernel",
};

static uint8_t line_buffer[AUDIT_MAX_RECORD_BYTES];

/* gmtime_r would open the host's time zone, which a confined process must not try. */
static void time_append(struct audit_record *record)
{
	struct timespec now = {0};
	clock_gettime(CLOCK_REALTIME, &now);
	const unsigned second = now.tv_sec % SECONDS_PER_DAY;
	const unsigned days = now.tv_sec / SECONDS_PER_DAY + EPOCH_DAY;
	const unsigned in_era = days % DAYS_PER_ERA;
	const unsigned year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
	const unsigned in_year = in_era - (365 * year + year / 4 - year / 100);
	const unsigned months_from_march = (5 * in_year + 2) / 153;

	char text[64];
	snprintf(text, sizeof text, "%04u-%02u-%02uT%02u:%02u:%02u.%06ldZ",
	         days / DAYS_PER_ERA * 400 + year + (months_from_march >= 10),
	         (months_from_march + 2) % 12 + 1, in_year - (153 * months_from_march + 2) / 5 + 1,
	         second / 3600, second / 60 % 60, second % 60, now.tv_nsec / 1000);
	audit_record_text(record, "time", text);
}

struct audit_record audit_record_begin(struct audit_log *log, const char *event)
{
	struct audit_record record = {log,
	                              writer_over(line_buffer, audit_is_on(log) ? sizeof line_buffer : 0)};
	char text[64];
	snprintf(text, sizeof text, "%s" AUDIT_RECORD_START "%d,\"run\":\"%016" PRIx64 "\"",
	         log->ends_mid_line ? "\n" : "", AUDIT_VERSION, log->run);
	writer_bytes(&record.line, bytes_of_string(text));
	time_append(&record);
	audit_record_text(&record, "source", source_names[log->source]);
	audit_record_text(&record, "event", event);
	return record;
}

static void key_append(struct audit_record *record, const char *key)
{
	writer_u8(&record->line, ',');
	json_text_write(&record->line, bytes_of_string(key));
	writer_u8(&record->line, ':');
}

void audit_record_text(struct audit_record *record, const char *key, const char *value)
{
	if (!value)
		return;
	key_append(record, key);
	json_text_write(&record->line, bytes_of_string(value));
}

void audit_record_number(struct audit_record *record, const char *key, uint64_t value)
{
	char digits[sizeof "18446744073709551615"];
	snprintf(digits, sizeof digits, "%" PRIu64, value);
	key_append(record, key);
	writer_bytes(&record->line, bytes_of_string(digits));
}

void audit_record_flag(struct audit_record *record, const char *key, bool value)
{
	key_append(record, key);
	writer_bytes(&record->line, bytes_of_string(value ? "true" : "false"));
}

void audit_record_list(struct audit_record *record, const char *key, struct bytes strings)
{
	key_append(record, key);
	writer_u8(&record->line, '[');
	for (size_t start = 0; start < strings.length;) {
		const size_t length = strnlen((const char *)strings.data + start, strings.length - start);
		if (start)
			writer_u8(&record->line, ',');
		json_text_write(&record->line, (struct bytes){strings.data + start, length});
		start += length + 1;
	}
	writer_u8(&record->line, ']');
}

static int line_write(struct audit_record *record)
{
	struct audit_log *log = record->log;
	struct bytes line;
	writer_bytes(&record->line, bytes_of_string("}\n"));
	TRY(writer_finish(&record->line, &line));
	const size_t written = TRY(host_call(SYS_write, log->fd, line.data, line.length));
	log->written_bytes += written;
	log->ends_mid_line = written < line.length;
	return log->ends_mid_line ? -ENOSPC : 0;
}

static struct audit_record limit_record(struct audit_log *log, const char *limit, const char *detail)
{
	struct audit_record record = audit_record_begin(log, "limit");
	audit_record_text(&record, "limit", limit);
	audit_record_text(&record, "detail", detail);
	return record;
}

int audit_record_finish(struct audit_record *record)
{
	struct audit_log *log = record->log;
	if (!audit_is_on(log))
		return 0;
	if (log->written_bytes < AUDIT_MAX_WRITER_BYTES)
		return line_write(record);
	if (!log->is_full) {
		struct audit_record last = limit_record(
		        log, "audit", "this source's share is full; what it would record is refused");
		log->is_full = line_write(&last) == 0;
	}
	return -EDQUOT;
}

int audit_lookup(struct audit_log *log, const char *name)
{
	struct audit_record record = audit_record_begin(log, "lookup");
	audit_record_text(&record, "name", name);
	return audit_record_finish(&record);
}

static int endpoint_finish(struct audit_record *record, const char *protocol, const char *address,
                           uint16_t port)
{
	audit_record_text(record, "protocol", protocol);
	audit_record_text(record, "address", address);
	audit_record_number(record, "port", port);
	return audit_record_finish(record);
}

int audit_connect(struct audit_log *log, const char *protocol, const char *name, const char *address,
                  uint16_t port)
{
	struct audit_record record = audit_record_begin(log, "connect");
	audit_record_text(&record, "name", name);
	return endpoint_finish(&record, protocol, address, port);
}

int audit_listen(struct audit_log *log, const char *protocol, const char *address, uint16_t port)
{
	struct audit_record record = audit_record_begin(log, "listen");
	return endpoint_finish(&record, protocol, address, port);
}

int audit_secret(struct audit_log *log, const char *name, const char *host)
{
	struct audit_record record = audit_record_begin(log, "secret");
	audit_record_text(&record, "name", name);
	audit_record_text(&record, "host", host);
	return audit_record_finish(&record);
}

void audit_denial(struct audit_log *log, const char *action, const char *subject, const char *reason)
{
	struct audit_record record = audit_record_begin(log, "denial");
	audit_record_text(&record, "action", action);
	audit_record_text(&record, "subject", subject);
	audit_record_text(&record, "reason", reason);
	IGNORE(audit_record_finish(&record));
}

void audit_limit(struct audit_log *log, const char *limit, const char *detail)
{
	struct audit_record record = limit_record(log, limit, detail);
	IGNORE(audit_record_finish(&record));
}
