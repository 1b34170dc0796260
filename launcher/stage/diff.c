#include "launcher/stage/diff.h"

#include <json-c/json.h>
#include <string.h>

#include "launcher/escape.h"
#include "launcher/refuse.h"
#include "launcher/stage/stage.h"

#define JSON_VERSION 1
#define CUT_SHORT "\n[cut short: the rest is too long]\n"

static const struct {
	char letter;
	const char *word;
} kinds[] = {
        [CHANGE_ADDED] = {'A', "added"},
        [CHANGE_MODIFIED] = {'M', "modified"},
        [CHANGE_DELETED] = {'D', "deleted"},
        [CHANGE_RETYPED] = {'T', "retyped"},
};

/* Of what the stage has, or else the host. */
static uint32_t mode_of(const struct change *change)
{
	return change->staged.st_mode ? change->staged.st_mode : change->host.st_mode;
}

/* The deepest folder that holds every place with a change: the start of any such change's path. */
static size_t base_length_find(const struct survey *survey)
{
	const char *base = NULL;
	size_t length = 0;
	for (size_t i = 0; i < survey->count; i++) {
		const struct change *change = survey->changes[i];
		if (!change_shows(change))
			continue;
		const char *place = change->place;
		const bool is_file = !change->parent && !S_ISDIR(mode_of(change));
		const size_t own = is_file ? (size_t)(disk_last_name(place) - place - 1) : strlen(place);
		length = base ? MIN(length, own) : own;
		base = base ? base : place;
		while (strncmp(base, place, length) != 0 || (base[length] && base[length] != '/') ||
		       (place[length] && place[length] != '/'))
			length--;
	}
	return length;
}

static void remarks_print(struct printer *printer, const struct survey *survey, const struct change *change)
{
	if (change->fault) {
		printer_printf(printer, "  (will not be applied: %s)", change->fault);
		return;
	}
	char target[PATH_MAX];
	if (S_ISLNK(change->staged.st_mode) &&
	    survey_read_link(survey->store->layer.number, change, target) == 0) {
		printer_printf(printer, " -> ");
		printer_put_name(printer, target);
	}
	const uint32_t before = change->host.st_mode & HARMLESS_MODE_BITS;
	const uint32_t after = change->staged.st_mode & HARMLESS_MODE_BITS;
	if (change->kind == CHANGE_MODIFIED && before != after)
		printer_printf(printer, "  (mode %03o to %03o)", before, after);
	if (change->conflicts)
		printer_printf(printer, "  (conflict: changed on the host too)");
}

static void summary_print(struct printer *printer, const struct survey *survey, size_t base_length)
{
	const struct change *last = NULL;
	size_t count = 0;
	for (size_t i = 0; i < survey->count && printer->error == 0; i++) {
		const struct change *change = survey->changes[i];
		if (!change_shows(change))
			continue;
		printer_printf(printer, "%c ", change->fault ? '!' : kinds[change->kind].letter);
		printer_put_name(printer, change->path[base_length] ? change->path + base_length + 1 : ".");
		printer_printf(printer, "%s", S_ISDIR(mode_of(change)) ? "/" : "");
		remarks_print(printer, survey, change);
		printer_printf(printer, "\n");
		last = change;
		count++;
	}
	if (!last)
		return;
	printer_printf(printer, "%zu %s in ", count, count == 1 ? "change" : "changes");
	printer_put_name(printer, string_pool_printf(&survey->store->pool, "%.*s", (int)MAX(base_length, 1),
	                                             last->path));
	printer_printf(printer, "\n");
}

static const char *type_word(uint32_t mode)
{
	return S_ISREG(mode) ? "file" : S_ISDIR(mode) ? "folder" : S_ISLNK(mode) ? "symlink" : "special";
}

static int change_print_json(struct printer *printer, const struct change *change)
{
	OWNED(text) path = {0};
	escape_append(&path, bytes_of_string(change->path));
	TRY(text_status(&path));
	struct json_object *object = json_object_new_object();
	if (!object)
		return -ENOMEM;
	json_object_object_add(object, "path", json_object_new_string(text_string(&path)));
	json_object_object_add(object, "change", json_object_new_string(kinds[change->kind].word));
	json_object_object_add(object, "type", json_object_new_string(type_word(mode_of(change))));
	json_object_object_add(object, "conflict", json_object_new_boolean(change->conflicts));
	json_object_object_add(object, "left_out",
	                       change->fault ? json_object_new_string(change->fault) : NULL);
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (text)
		printer_put_content(printer, bytes_of_string(text));
	json_object_put(object);
	return text ? 0 : -ENOMEM;
}

static int json_print(struct printer *printer, const struct survey *survey)
{
	const char *separator = "";
	printer_printf(printer, "{\"version\":%d,\"stage\":\"%s\",\"changes\":[", JSON_VERSION,
	               survey->store->name);
	for (size_t i = 0; i < survey->count && printer->error == 0; i++) {
		if (!change_shows(survey->changes[i]))
			continue;
		printer_printf(printer, "%s\n", separator);
		if (change_print_json(printer, survey->changes[i]) < 0)
			return REFUSE("out of memory");
		separator = ",";
	}
	printer_printf(printer, "\n]}\n");
	return 0;
}

int diff_print(struct printer *printer, const char *name, enum diff_form form)
{
	OWNED(store) *store = NULL;
	OWNED(survey) survey = {0};
	TRY(store_open(name, STORE_READ, &store));
	TRY(store_check_whole(store));
	TRY(survey_take(&survey, store, SURVEY_WHOLE));
	TRY(verdicts_reach(&survey));
	if (form == DIFF_JSON)
		return json_print(printer, &survey);
	if (form == DIFF_PATCH)
		return patch_print(printer, &survey, base_length_find(&survey));
	summary_print(printer, &survey, base_length_find(&survey));
	return 0;
}

int stage_diff_append(const char *name, bool as_patch, size_t max_bytes, struct text *out)
{
	struct printer printer = {.text = out,
	                          .room_bytes = max_bytes - MIN(max_bytes, sizeof CUT_SHORT),
	                          .is_for_reading = true};
	TRY(diff_print(&printer, name, as_patch ? DIFF_PATCH : DIFF_SUMMARY));
	if (printer.error == -EMSGSIZE)
		text_append(out, bytes_of_string(CUT_SHORT));
	return text_status(out) < 0 ? REFUSE("out of memory") : 0;
}
