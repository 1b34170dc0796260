/* Building and printing the JSON that commands write. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <time.h>

#include "base/owned.h"
#include "base/text.h"

DEFINE_OWNED(json_object, json_object_put)

/* Each adds a member to an object. Running out of memory ends the command, which has changed nothing yet. */
void output_string(json_object *object, const char *key, const char *value);
void output_signed(json_object *object, const char *key, int64_t value);
void output_unsigned(json_object *object, const char *key, uint64_t value);
void output_bool(json_object *object, const char *key, bool value);
/* These return the new member, borrowed. With a NULL key, each of the six appends to an array instead. */
json_object *output_object(json_object *object, const char *key);
json_object *output_array(json_object *object, const char *key);
/* An array of those names that are not NULL. */
void output_names(json_object *object, const char *key, const char *const *names, size_t count);

json_object *output_new_object(void);
json_object *output_new_array(void);

/* The text lasts as long as the value. */
const char *output_text(json_object *value, bool indented);
/* Prints the value and a newline on stdout. */
MUST_CHECK int output_print(json_object *value, bool indented);
/* Explains a failure to write what was printed on stdout. */
MUST_CHECK int output_flush(void);

/* Prints rows of cells that end with a tab, or with a newline, in aligned columns. */
MUST_CHECK int output_table(const struct text *rows);
/* Appends a cell of distrusted text. */
void output_cell(struct text *rows, const char *text, char end);

struct time_text {
	char text[sizeof "-2147483648-01-01T00:00:00.000000000Z"];
};

/* RFC 3339, in UTC. */
struct time_text time_format(struct timespec time);
