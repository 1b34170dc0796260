#include "launcher/named/record.h"

#include "launcher/json.h"

void sandbox_record_format(const struct sandbox_record *record, struct text *out)
{
	text_printf(out, "{\"version\":%d,\"pid\":%d,\"started\":%ld,\"folder\":", RECORD_VERSION,
	            record->supervisor, record->started_seconds);
	json_append_string(out, record->folder);
	text_printf(out, ",\"stage\":");
	json_append_string(out, record->stage);
	text_printf(out, ",\"secret_variables\":");
	json_append_string(out, record->secret_variables);
	text_printf(out, ",\"last_words\":");
	json_append_string(out, record->last_words);
	text_printf(out, "}\n");
}

static const char *string_copy(struct string_pool *pool, struct json_object *object, const char *name)
{
	struct json_object *member = json_member(object, name, json_type_string);
	return member ? string_pool_printf(pool, "%s", json_object_get_string(member)) : NULL;
}

int sandbox_record_parse(struct bytes text, struct string_pool *pool, struct sandbox_record *out)
{
	OWNED(json_object) *object = NULL;
	TRY(json_parse(text, &object));
	const int64_t version = json_object_get_int64(json_member(object, "version", json_type_int));
	if (version != RECORD_VERSION)
		return version > RECORD_VERSION ? -EPROTONOSUPPORT : -EBADMSG;

	const struct sandbox_record record = {
	        .supervisor = json_object_get_int(json_member(object, "pid", json_type_int)),
	        .started_seconds = json_object_get_int64(json_member(object, "started", json_type_int)),
	        .folder = string_copy(pool, object, "folder"),
	        .stage = string_copy(pool, object, "stage"),
	        .secret_variables = string_copy(pool, object, "secret_variables"),
	        .last_words = string_copy(pool, object, "last_words"),
	};
	if (!record.folder || !record.secret_variables || record.supervisor <= 0)
		return -EBADMSG;
	TRY(pool->failed ? -ENOMEM : 0);
	*out = record;
	return 0;
}
