#include "launcher/json.h"

#include <limits.h>
#include <string.h>

#include "base/json_text.h"
#include "base/memory.h"

#define MAX_DEPTH 32

int json_parse(struct bytes text, struct json_object **out)
{
	if (text.length == 0 || text.length >= INT_MAX || memchr(text.data, '\0', text.length))
		return -EBADMSG;
	OWNED(json_tokener) *tokener = json_tokener_new_ex(MAX_DEPTH);
	if (!tokener)
		return -ENOMEM;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

	OWNED(json_object) *value = json_tokener_parse_ex(tokener, (const char *)text.data, text.length);
	/* A bare number could go on, until a NUL says that it does not. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		value = json_tokener_parse_ex(tokener, "", 1);
	if (json_tokener_get_error(tokener) != json_tokener_success)
		return -EBADMSG;
	*out = TAKE(value);
	return 0;
}

struct json_object *json_member(struct json_object *object, const char *name, enum json_type type)
{
	struct json_object *member = NULL;
	return json_object_object_get_ex(object, name, &member) && json_object_is_type(member, type) ? member
	                                                                                             : NULL;
}

struct bytes json_bytes(struct json_object *string)
{
	if (!string)
		return bytes_of_string("");
	return (struct bytes){(const uint8_t *)json_object_get_string(string),
	                      json_object_get_string_len(string)};
}

void json_append_bytes(struct text *out, struct bytes string)
{
	const size_t capacity = JSON_TEXT_MAX_GROWTH * string.length + sizeof "\"\"";
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(capacity);
	if (!buffer) {
		out->failed = true;
		return;
	}
	struct writer writer = writer_over(buffer, capacity);
	json_text_write(&writer, string);
	text_append(out, (struct bytes){buffer, writer.length});
}

void json_append_string(struct text *out, const char *string)
{
	if (string)
		json_append_bytes(out, bytes_of_string(string));
	else
		text_printf(out, "null");
}
