#include "runsc-compat/spec/field.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"

#define FIELD_MAX_DEPTH 16
#define CAUSE_MAX_BYTES 1024

struct field field_top(struct document *document)
{
	return (struct field){.document = document, .value = document->root};
}

struct field field_member(const struct field *object, const char *key)
{
	struct field member = {.document = object->document, .parent = object, .key = key};
	if (!json_object_is_type(object->value, json_type_object))
		return member;
	struct json_object_iter entry;
	json_object_object_foreachC(object->value, entry)
	{
		if (strcasecmp(entry.key, key) == 0)
			member.value = entry.val;
	}
	return member;
}

static void field_name(const struct field *field, struct text *name)
{
	const struct field *steps[FIELD_MAX_DEPTH];
	size_t depth = 0;
	for (; field->parent && depth < FIELD_MAX_DEPTH; field = field->parent)
		steps[depth++] = field;

	text_printf(name, "%s", field->document->name);
	for (size_t i = depth; i-- > 0;) {
		if (steps[i]->key)
			text_printf(name, "%s%s", i + 1 == depth ? ": " : ".", steps[i]->key);
		else
			text_printf(name, "[%zu]", steps[i]->index);
	}
}

void field_explain(const struct field *field, const char *format, ...)
{
	char cause[CAUSE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(cause, sizeof cause, format, arguments);
	va_end(arguments);

	OWNED(text) name = {0};
	field_name(field, &name);
	log_line("%s: %s", text_string(&name), cause);
}

void field_warn(const struct field *field, const char *text)
{
	OWNED(text) name = {0};
	field_name(field, &name);
	report(LEVEL_WARNING, "%s: %s", text_string(&name), text);
}

static const char *type_name(json_type type)
{
	static const char *const names[] = {
	        [json_type_null] = "null",         [json_type_boolean] = "true or false",
	        [json_type_double] = "a fraction", [json_type_int] = "a whole number",
	        [json_type_object] = "an object",  [json_type_array] = "an array",
	        [json_type_string] = "a string",
	};
	return names[type];
}

static int type_require(const struct field *field, json_type type)
{
	if (json_object_is_type(field->value, type))
		return 0;
	return FIELD_REFUSE(field, "expected %s, found %s", type_name(type),
	                    type_name(json_object_get_type(field->value)));
}

/* Returns whether the field is present. */
static int type_check(const struct field *field, json_type type)
{
	if (!field->value)
		return false;
	TRY(type_require(field, type));
	return true;
}

int field_string(const struct field *field, const char **out)
{
	if (!TRY(type_check(field, json_type_string)))
		return 0;
	const char *string = json_object_get_string(field->value);
	if (strlen(string) != (size_t)json_object_get_string_len(field->value))
		return FIELD_REFUSE(field, "contains a NUL character");
	*out = string;
	return 0;
}

static int field_unsigned(const struct field *field, uint64_t largest, uint64_t *out)
{
	if (!TRY(type_check(field, json_type_int)))
		return 0;
	const uint64_t number = json_object_get_uint64(field->value);
	if (json_object_get_int64(field->value) < 0 || number > largest)
		return FIELD_REFUSE(field, "expected a number from 0 to %" PRIu64, largest);
	*out = number;
	return 0;
}

int field_u32(const struct field *field, uint32_t *out)
{
	uint64_t number = *out;
	TRY(field_unsigned(field, UINT32_MAX, &number));
	*out = number;
	return 0;
}

int member_object(const struct field *object, const char *key, struct field *out)
{
	*out = field_member(object, key);
	TRY(type_check(out, json_type_object));
	return 0;
}

int member_string(const struct field *object, const char *key, const char **out)
{
	const struct field member = field_member(object, key);
	return field_string(&member, out);
}

int member_bool(const struct field *object, const char *key, bool *out)
{
	const struct field member = field_member(object, key);
	if (TRY(type_check(&member, json_type_boolean)))
		*out = json_object_get_boolean(member.value);
	return 0;
}

int member_u32(const struct field *object, const char *key, uint32_t *out)
{
	const struct field member = field_member(object, key);
	return field_u32(&member, out);
}

int member_u64(const struct field *object, const char *key, uint64_t *out)
{
	const struct field member = field_member(object, key);
	return field_unsigned(&member, UINT64_MAX, out);
}

int member_i64(const struct field *object, const char *key, int64_t *out)
{
	const struct field member = field_member(object, key);
	if (!TRY(type_check(&member, json_type_int)))
		return 0;
	if (json_object_get_uint64(member.value) > INT64_MAX)
		return FIELD_REFUSE(&member, "expected a number of at most %" PRId64, INT64_MAX);
	*out = json_object_get_int64(member.value);
	return 0;
}

bool member_is_set(const struct field *object, const char *key)
{
	json_object *value = field_member(object, key).value;
	switch (json_object_get_type(value)) {
	case json_type_string:
		return json_object_get_string_len(value) > 0;
	case json_type_array:
		return json_object_array_length(value) > 0;
	case json_type_object:
		return json_object_object_length(value) > 0;
	default:
		return value != NULL;
	}
}

int member_require(const struct field *object, const char *key)
{
	const struct field member = field_member(object, key);
	const bool is_string = json_object_is_type(member.value, json_type_string);
	if (!member.value || (is_string && json_object_get_string_len(member.value) == 0))
		return FIELD_REFUSE(&member, "is required");
	return 0;
}

int member_absolute_path(const struct field *object, const char *key, const char **out)
{
	const struct field member = field_member(object, key);
	const char *path = "";
	TRY(member_require(object, key));
	TRY(field_string(&member, &path));
	if (path[0] != '/')
		return FIELD_REFUSE(&member, "must be an absolute path, not \"%s\"", path);
	*out = path;
	return 0;
}

int member_forbid(const struct field *object, const char *key, const char *reason)
{
	const struct field member = field_member(object, key);
	return member_is_set(object, key) ? FIELD_REFUSE(&member, "is not supported: %s", reason) : 0;
}

void member_ignore(const struct field *object, const char *key)
{
	const struct field member = field_member(object, key);
	if (member_is_set(object, key))
		field_warn(&member, "has no effect in a sandbox");
}

int field_choice(const struct field *field, const char *const *names, size_t name_count)
{
	const char *name = NULL;
	TRY(field_string(field, &name));
	if (!name)
		return FIELD_REFUSE(field, "is required");
	for (size_t i = 0; i < name_count; i++)
		if (names[i] && strcmp(names[i], name) == 0)
			return i;
	return FIELD_REFUSE(field, "unknown value \"%s\"", name);
}

int member_choice(const struct field *object, const char *key, const char *const *names, size_t name_count)
{
	const struct field member = field_member(object, key);
	return field_choice(&member, names, name_count);
}

static struct field element_at(const struct field *array, size_t index)
{
	return (struct field){.document = array->document,
	                      .parent = array,
	                      .index = index,
	                      .value = json_object_array_get_idx(array->value, index)};
}

/* Returns the length, which the document's size bounds. */
static int array_check(const struct field *array)
{
	return TRY(type_check(array, json_type_array)) ? json_object_array_length(array->value) : 0;
}

int member_each(const struct field *object, const char *key, field_visitor *visit, void *context)
{
	const struct field array = field_member(object, key);
	const size_t length = TRY(array_check(&array));
	for (size_t i = 0; i < length; i++) {
		const struct field element = element_at(&array, i);
		if (!element.value)
			return FIELD_REFUSE(&element, "may not be null");
		TRY(visit(&element, context));
	}
	return 0;
}

/* Each visit's context lies `stride` bytes past the last one's. */
static int objects_visit(const struct field *array, field_visitor *visit, void *context, size_t stride)
{
	const size_t length = TRY(array_check(array));
	for (size_t i = 0; i < length; i++) {
		const struct field element = element_at(array, i);
		TRY(type_require(&element, json_type_object));
		TRY(visit(&element, stride ? (uint8_t *)context + i * stride : context));
	}
	return 0;
}

int member_each_object(const struct field *object, const char *key, field_visitor *visit, void *context)
{
	const struct field array = field_member(object, key);
	return objects_visit(&array, visit, context, 0);
}

int member_list(const struct field *object, const char *key, field_visitor *read, size_t item_size,
                void **items, uint32_t *count)
{
	const struct field array = field_member(object, key);
	const size_t length = TRY(array_check(&array));
	void *list = document_array(object->document, length, item_size);
	if (!list)
		return REFUSE("out of memory");
	TRY(objects_visit(&array, read, list, item_size));
	*items = list;
	*count = length;
	return 0;
}

static int string_collect(const struct field *element, void *strings)
{
	return field_string(element, &((const char **)strings)[element->index]);
}

int member_strings(const struct field *object, const char *key, struct string_list *out)
{
	const struct field array = field_member(object, key);
	if (!array.value)
		return 0;
	const size_t length = TRY(array_check(&array));
	const char **strings = document_array(object->document, length + 1, sizeof *strings);
	if (!strings)
		return REFUSE("out of memory");
	TRY(member_each(object, key, string_collect, strings));
	*out = (struct string_list){strings, length};
	return 0;
}

int member_pairs(const struct field *object, const char *key, struct pair_list *out)
{
	const struct field map = field_member(object, key);
	if (!TRY(type_check(&map, json_type_object)))
		return 0;
	struct pair_list pairs = {.items = document_array(object->document,
	                                                  json_object_object_length(map.value),
	                                                  sizeof(struct pair))};
	if (!pairs.items)
		return REFUSE("out of memory");

	struct json_object_iter entry;
	json_object_object_foreachC(map.value, entry)
	{
		const struct field member = {map.document, &map, entry.key, 0, entry.val};
		struct pair *pair = &pairs.items[pairs.count++];
		*pair = (struct pair){entry.key, ""};
		TRY(field_string(&member, &pair->value));
	}
	*out = pairs;
	return 0;
}

const char *pair_list_find(const struct pair_list *pairs, const char *key)
{
	for (uint32_t i = 0; i < pairs->count; i++)
		if (strcmp(pairs->items[i].key, key) == 0)
			return pairs->items[i].value;
	return NULL;
}
