#include "launcher/named/status.h"

#include <time.h>

#include "launcher/client.h"
#include "launcher/escape.h"
#include "launcher/json.h"

#define ROW_FORMAT "%-20s %-8s %5s  %-20s  %-20s "

struct time_text {
	char text[sizeof "2000-01-01T00:00:00Z"];
};

struct sandbox_status status_ask(const struct entry *entry)
{
	if (!entry_is_held(entry))
		return (struct sandbox_status){.state = "ended"};
	if (!entry->has_record)
		return (struct sandbox_status){.state = "starting"};
	OWNED(container_reply) reply = {0};
	const int error = sandbox_request(entry->socket_path,
	                                  &(struct container_request){.kind = REQUEST_STATE}, &reply);
	if (error < 0)
		return (struct sandbox_status){.state = error == -ECONNREFUSED ? "ended" : "unreachable"};
	return (struct sandbox_status){reply.state == CONTAINER_PAUSED ? "paused" : "running",
	                               reply.task_count};
}

static struct time_text start_format(const struct entry *entry)
{
	struct time_text result;
	const time_t seconds = entry->record.started_seconds;
	struct tm fields;
	if (!entry->has_record || !gmtime_r(&seconds, &fields) ||
	    !strftime(result.text, sizeof result.text, "%FT%TZ", &fields))
		result.text[0] = '\0';
	return result;
}

void status_append_json(const struct entry *entry, struct sandbox_status status, struct text *out)
{
	const struct time_text started = start_format(entry);
	text_printf(out, "{\"name\":\"%s\",\"state\":\"%s\",\"tasks\":%u,\"pid\":", entry->name, status.state,
	            status.task_count);
	if (entry->has_record && entry_is_held(entry))
		text_printf(out, "%d", entry->record.supervisor);
	else
		text_printf(out, "null");
	text_printf(out, ",\"started\":");
	json_append_string(out, started.text[0] ? started.text : NULL);
	text_printf(out, ",\"stage\":");
	json_append_string(out, entry->record.stage);
	text_printf(out, ",\"folder\":");
	json_append_string(out, entry->record.folder);
	text_printf(out, "}");
}

void status_append_heading(struct text *out)
{
	text_printf(out, ROW_FORMAT "FOLDER\n", "NAME", "STATE", "TASKS", "STARTED", "STAGE");
}

void status_append_row(const struct entry *entry, struct sandbox_status status, struct text *out)
{
	const struct sandbox_record *record = &entry->record;
	const struct time_text started = start_format(entry);
	OWNED(string_pool) pool = {0};
	const char *row = string_pool_printf(
	        &pool, ROW_FORMAT "%s", entry->name, status.state,
	        string_pool_printf(&pool, "%u", status.task_count), started.text[0] ? started.text : "-",
	        record->stage ? record->stage : "-", record->folder ? record->folder : "-");
	escape_append(out, bytes_of_string(row));
	text_printf(out, "\n");
	out->failed |= pool.failed;
}
