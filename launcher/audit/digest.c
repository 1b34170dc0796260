#include "launcher/audit/digest.h"

#include <string.h>

#include "base/audit.h"
#include "base/containers.h"
#include "base/math.h"
#include "base/text.h"
#include "launcher/json.h"

#define SHELL_WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

/* An event that is not here may be a later release's, and is passed over. */
static const struct {
	const char *event;
	enum topic topic;
	const char *keys[TALLY_MAX_PARTS];
} plain_events[] = {
        {"option", TOPIC_OPTIONS, {"name", "value", "path"}},
        {"use", TOPIC_USES, {"path"}},
        {"file", TOPIC_FILES, {"path", "action", "staged", "from"}},
        {"failure", TOPIC_FAILURES, {"path", "action", "error"}},
        {"lookup", TOPIC_LOOKUPS, {"name"}},
        {"connect", TOPIC_CONNECTIONS, {"name", "address", "port", "protocol"}},
        {"listen", TOPIC_LISTENERS, {"address", "port", "protocol"}},
        {"socket", TOPIC_SOCKETS, {"path"}},
        {"secret", TOPIC_SECRETS, {"name", "host"}},
        {"denial", TOPIC_DENIALS, {"action", "subject", "reason"}},
        {"limit", TOPIC_LIMITS, {"limit", "detail"}},
        {"unsupported", TOPIC_UNSUPPORTED, {"what"}},
};

/* A number or a flag as its text, and "" for what is missing. */
static const char *field_text(struct json_object *record, const char *key)
{
	const char *text = key ? json_object_get_string(json_object_object_get(record, key)) : NULL;
	return text ? text : "";
}

static double field_number(struct json_object *record, const char *key)
{
	return json_object_get_double(json_object_object_get(record, key));
}

static void word_append(struct text *command, const char *word)
{
	text_printf(command, "%s", command->length ? " " : "");
	if (word[0] && !word[strspn(word, SHELL_WORD_CHARACTERS)]) {
		text_printf(command, "%s", word);
		return;
	}
	text_printf(command, "'");
	for (; *word; word++)
		text_append(command, *word == '\'' ? bytes_of_string("'\\''")
		                                   : (struct bytes){(const uint8_t *)word, 1});
	text_printf(command, "'");
}

static int start_add(struct digest *digest, struct json_object *record)
{
	OWNED(text) command = {0};
	struct json_object *words = json_object_object_get(record, "command");
	for (size_t i = 0; json_object_is_type(words, json_type_array) && i < json_object_array_length(words);
	     i++) {
		const char *word = json_object_get_string(json_object_array_get_idx(words, i));
		word_append(&command, word ? word : "");
	}
	TRY(text_status(&command));
	const char *folder = field_text(record, "folder");
	if (json_object_get_boolean(json_object_object_get(record, "folder_is_writable")))
		TRY(tally_add(&digest->topics[TOPIC_FOLDERS], (const char *[TALLY_MAX_PARTS]){folder}));
	return tally_add(&digest->topics[TOPIC_RUNS],
	                 (const char *[]){field_text(record, "run"), field_text(record, "time"), folder,
	                                  text_string(&command)});
}

static int exit_add(struct digest *digest, struct json_object *record)
{
	OWNED(text) text = {0};
	text_printf(&text, "exit status %s after %.2f s; processor time %.2f s, largest process %.1f MiB",
	            field_text(record, "status"), field_number(record, "elapsed_ms") / 1000,
	            (field_number(record, "user_ms") + field_number(record, "system_ms")) / 1000,
	            field_number(record, "peak_process_bytes") / (double)MIB);
	TRY(text_status(&text));
	return tally_add(&digest->topics[TOPIC_EXITS],
	                 (const char *[TALLY_MAX_PARTS]){field_text(record, "run"), text_string(&text)});
}

static int record_add(struct digest *digest, struct json_object *record)
{
	const char *event = field_text(record, "event");
	if (strcmp(event, "start") == 0)
		return start_add(digest, record);
	if (strcmp(event, "exit") == 0)
		return exit_add(digest, record);
	/* Of an exec in several records, the last one counts. */
	if (strcmp(event, "exec") == 0 && !json_object_object_get(record, "continues"))
		return tally_add(&digest->topics[TOPIC_PROGRAMS],
		                 (const char *[TALLY_MAX_PARTS]){field_text(record, "path")});

	for (size_t i = 0; i < ARRAY_SIZE(plain_events); i++) {
		if (strcmp(event, plain_events[i].event) != 0)
			continue;
		const char *parts[TALLY_MAX_PARTS];
		for (size_t part = 0; part < TALLY_MAX_PARTS; part++)
			parts[part] = field_text(record, plain_events[i].keys[part]);
		return tally_add(&digest->topics[plain_events[i].topic], parts);
	}
	return 0;
}

static void damage_note(struct digest *digest)
{
	if (digest->damaged_count++ == 0)
		digest->first_damaged_line = digest->line_count;
}

static int piece_add(struct digest *digest, struct bytes piece)
{
	OWNED(json_tokener) *tokener = json_tokener_new();
	if (!tokener)
		return -ENOMEM;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	OWNED(json_object) *record =
	        piece.length > AUDIT_MAX_RECORD_BYTES
	                ? NULL
	                : json_tokener_parse_ex(tokener, (const char *)piece.data, (int)piece.length);
	struct json_object *version = json_object_object_get(record, "version");
	if (!json_object_is_type(version, json_type_int) || json_object_get_int64(version) < 1) {
		damage_note(digest);
		return 0;
	}
	if (json_object_get_int64(version) > AUDIT_VERSION) {
		digest->newer_version = json_object_get_int64(version);
		return -EPROTONOSUPPORT;
	}
	digest->record_count++;
	return record_add(digest, record);
}

/*
 * After a write that fell short, another writer's record follows on the same line. No string has its start.
 */
int digest_add_line(struct digest *digest, struct bytes line)
{
	digest->line_count++;
	while (line.length && (line.data[line.length - 1] == '\n' || line.data[line.length - 1] == '\r'))
		line.length--;
	while (line.length) {
		const uint8_t *next = memmem(line.data + 1, line.length - 1, AUDIT_RECORD_START,
		                             strlen(AUDIT_RECORD_START));
		const size_t length = next ? (size_t)(next - line.data) : line.length;
		TRY(piece_add(digest, (struct bytes){line.data, length}));
		line = (struct bytes){line.data + length, line.length - length};
	}
	return 0;
}

void digest_cleanup(struct digest *digest)
{
	for (size_t i = 0; i < TOPIC_COUNT; i++)
		tally_cleanup(&digest->topics[i]);
}
