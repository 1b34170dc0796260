/* Reading JSON through json-c, strictly, and writing it. All text is distrusted. */
#pragma once

#include <json-c/json.h>

#include "base/text.h"

DEFINE_OWNED(json_object, json_object_put)
DEFINE_OWNED(json_tokener, json_tokener_free)

/* One value and nothing else; NULL stands for JSON's null. Fails with -EBADMSG. */
MUST_CHECK int json_parse(struct bytes text, struct json_object **out);

/* Borrowed; NULL unless `object` is an object that has such a member, of that type. */
struct json_object *json_member(struct json_object *object, const char *name, enum json_type type);

/* The bytes of a string, which may hold NULs; empty for NULL. */
struct bytes json_bytes(struct json_object *string);

/* Appends a string as base/json_text.h writes it. The second writes null for NULL. */
void json_append_bytes(struct text *out, struct bytes string);
void json_append_string(struct text *out, const char *string);
