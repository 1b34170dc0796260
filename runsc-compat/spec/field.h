/*
 * Typed reading of a JSON document, which is distrusted. Every failure is explained in one line that names
 * the file and the field. As in the engines' own readers, keys match in any case and null is the same as
 * absent.
 */
#pragma once

#include <json-c/json.h>

#include "base/bytes.h"
#include "launcher/string_pool.h"
#include "sentry/boot/description.h"

#define DOCUMENT_MAX_BYTES (16 << 20)

/* Owns all that is read from it. `OWNED(document) document = {0};` is empty. */
struct document {
	const char *name; /* for messages */
	json_object *root;
	struct document_block *blocks;
	struct string_pool strings;
};

/* The top of the text must be an object. */
MUST_CHECK int document_parse(struct document *document, const char *name, struct bytes text);
/* "-" is stdin. */
MUST_CHECK int document_load(struct document *document, const char *path);
/* Zeros that last as long as the document, or NULL. */
MUST_CHECK void *document_array(struct document *document, size_t count, size_t size);
void document_cleanup(struct document *document);

/* A place in a document. It borrows its parent. */
struct field {
	struct document *document;
	const struct field *parent;
	const char *key; /* NULL for an element of an array */
	size_t index;
	json_object *value; /* NULL if it is absent */
};

struct field field_top(struct document *document);
/* An absent object has absent members. */
struct field field_member(const struct field *object, const char *key);

/* `return FIELD_REFUSE(field, "cause");` prints "FILE: a.b[1].c: cause" and yields a negative errno. */
#define FIELD_REFUSE(...) (field_explain(__VA_ARGS__), -EINVAL)
void field_explain(const struct field *field, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same line as a warning, for a setting that is ignored. */
void field_warn(const struct field *field, const char *text);

/* Each leaves its output alone if the field is absent. */
MUST_CHECK int field_string(const struct field *field, const char **out);
MUST_CHECK int field_u32(const struct field *field, uint32_t *out);

/* The member `key` of `object`. Each leaves its output alone if that is absent, but for member_object. */
MUST_CHECK int member_object(const struct field *object, const char *key, struct field *out);
MUST_CHECK int member_string(const struct field *object, const char *key, const char **out);
MUST_CHECK int member_bool(const struct field *object, const char *key, bool *out);
MUST_CHECK int member_u32(const struct field *object, const char *key, uint32_t *out);
MUST_CHECK int member_u64(const struct field *object, const char *key, uint64_t *out);
MUST_CHECK int member_i64(const struct field *object, const char *key, int64_t *out);
MUST_CHECK int member_strings(const struct field *object, const char *key, struct string_list *out);

/* Fails if the member is absent or an empty string. */
MUST_CHECK int member_require(const struct field *object, const char *key);
/* A string that is required, and begins with a slash. */
MUST_CHECK int member_absolute_path(const struct field *object, const char *key, const char **out);
/* Whether the member has a value other than an empty string, array or object. */
bool member_is_set(const struct field *object, const char *key);
/* Fails with `reason` if the member is set. */
MUST_CHECK int member_forbid(const struct field *object, const char *key, const char *reason);
/* Warns if the member is set. */
void member_ignore(const struct field *object, const char *key);

/* Returns the index in `names` of a required string. NULL names are skipped. */
MUST_CHECK int field_choice(const struct field *field, const char *const *names, size_t name_count);
MUST_CHECK int member_choice(const struct field *object, const char *key, const char *const *names,
                             size_t name_count);

typedef int field_visitor(const struct field *field, void *context);

/* Visits each element of an array, which may not be null. */
MUST_CHECK int member_each(const struct field *object, const char *key, field_visitor *visit, void *context);
/* The same for an array of objects. */
MUST_CHECK int member_each_object(const struct field *object, const char *key, field_visitor *visit,
                                  void *context);

/* Reads an array of objects into `list`, a struct of `items` and `count`. `read` gets each zeroed item. */
#define MEMBER_LIST(object, key, read, list)                                                                 \
	member_list(object, key, read, sizeof *(list)->items, (void **)&(list)->items, &(list)->count)
MUST_CHECK int member_list(const struct field *object, const char *key, field_visitor *read, size_t item_size,
                           void **items, uint32_t *count);

struct pair {
	const char *key;
	const char *value;
};

struct pair_list {
	struct pair *items;
	uint32_t count;
};

/* An object whose members are all strings. */
MUST_CHECK int member_pairs(const struct field *object, const char *key, struct pair_list *out);
/* NULL if there is none. */
const char *pair_list_find(const struct pair_list *pairs, const char *key);
