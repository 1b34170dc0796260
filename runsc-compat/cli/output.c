#include "runsc-compat/cli/output.h"

#include <stdio.h>
#include <string.h>

#include "base/math.h"
#include "launcher/refuse.h"

#define TABLE_MAX_COLUMNS 8
#define COLUMN_MIN_WIDTH 12
#define COLUMN_GAP 3
#define CELL_MAX_BYTES 16384

static json_object *value_require(json_object *value)
{
	if (!value)
		log_fatal("out of memory");
	return value;
}

static json_object *value_add(json_object *holder, const char *key, json_object *value)
{
	value_require(value);
	if ((key ? json_object_object_add(holder, key, value) : json_object_array_add(holder, value)) < 0)
		log_fatal("out of memory");
	return value;
}

void output_string(json_object *object, const char *key, const char *value)
{
	value_add(object, key, json_object_new_string(value));
}

void output_signed(json_object *object, const char *key, int64_t value)
{
	value_add(object, key, json_object_new_int64(value));
}

void output_unsigned(json_object *object, const char *key, uint64_t value)
{
	value_add(object, key, json_object_new_uint64(value));
}

void output_bool(json_object *object, const char *key, bool value)
{
	value_add(object, key, json_object_new_boolean(value));
}

json_object *output_object(json_object *object, const char *key)
{
	return value_add(object, key, json_object_new_object());
}

json_object *output_array(json_object *object, const char *key)
{
	return value_add(object, key, json_object_new_array());
}

void output_names(json_object *object, const char *key, const char *const *names, size_t count)
{
	json_object *array = output_array(object, key);
	for (size_t i = 0; i < count; i++)
		if (names[i])
			output_string(array, NULL, names[i]);
}

json_object *output_new_object(void)
{
	return value_require(json_object_new_object());
}

json_object *output_new_array(void)
{
	return value_require(json_object_new_array());
}

const char *output_text(json_object *value, bool indented)
{
	const int layout =
	        indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : JSON_C_TO_STRING_PLAIN;
	const char *text = json_object_to_json_string_ext(value, layout | JSON_C_TO_STRING_NOSLASHESCAPE);
	if (!text)
		log_fatal("out of memory");
	return text;
}

int output_flush(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return REFUSE("cannot write to stdout: %s", error_text(-errno));
	return 0;
}

int output_print(json_object *value, bool indented)
{
	puts(output_text(value, indented));
	return output_flush();
}

void output_cell(struct text *rows, const char *text, char end)
{
	uint8_t escaped[CELL_MAX_BYTES];
	struct writer cell = writer_over(escaped, sizeof escaped);
	log_escape(&cell, bytes_of_string(text));
	text_append(rows, (struct bytes){escaped, cell.length});
	text_printf(rows, "%c", end);
}

int output_table(const struct text *rows)
{
	if (text_status(rows) < 0)
		return REFUSE("out of memory");
	int widths[TABLE_MAX_COLUMNS] = {0};
	for (int printing = 0; printing <= 1; printing++) {
		size_t column = 0;
		for (const char *cell = text_string(rows); *cell;) {
			const int length = strcspn(cell, "\t\n");
			const bool is_last = cell[length] != '\t';
			CHECK(column < TABLE_MAX_COLUMNS && cell[length]);
			widths[column] = MAX(widths[column], MAX(length + COLUMN_GAP, COLUMN_MIN_WIDTH));
			if (printing)
				printf("%-*.*s%s", is_last ? 0 : widths[column], length, cell,
				       is_last ? "\n" : "");
			column = is_last ? 0 : column + 1;
			cell += length + 1;
		}
	}
	return output_flush();
}

struct time_text time_format(struct timespec time)
{
	struct time_text result = {""};
	struct tm parts = {0};
	gmtime_r(&time.tv_sec, &parts);
	const size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &parts);
	if (time.tv_nsec)
		snprintf(result.text + length, sizeof result.text - length, ".%09ldZ", time.tv_nsec);
	else
		snprintf(result.text + length, sizeof result.text - length, "Z");
	return result;
}
