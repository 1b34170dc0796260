#include "launcher/options/option.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "launcher/options/quantity.h"
#include "launcher/options/spelling.h"
#include "launcher/run/account.h"

#define COMPLAINT_MAX_BYTES 2048

void option_complain(const struct option_use *use, const char *format, ...)
{
	char complaint[COMPLAINT_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(complaint, sizeof complaint, format, arguments);
	va_end(arguments);
	log_line("%s: %s", use->origin, complaint);
}

static int quantity_refuse(const struct option_use *use, int error, const struct unit *units,
                           const char *expected)
{
	if (error == -ERANGE)
		return OPTION_REFUSE(use, "too large; give %s", expected);

	const int number_length = (int)strspn(use->value, "0123456789. ");
	struct spelling spelling = {.typed = use->value + number_length};
	for (const struct unit *unit = units; unit->name; unit++)
		if (unit->factor != units[0].factor || strlen(unit->name) > 1)
			spelling_consider(&spelling, unit->name);
	if (error == -ENOENT && strlen(spelling.typed) > 1 && spelling_is_close(&spelling))
		return OPTION_REFUSE(use, "unknown unit; did you mean '%.*s%s'?", number_length, use->value,
		                     spelling.nearest);
	return OPTION_REFUSE(use, "%sgive %s", error == -ENOENT ? "unknown unit; " : "not understood; ",
	                     expected);
}

int option_size(const struct option_use *use, uint64_t *bytes)
{
	const int error = quantity_size(use->value, bytes);
	return error < 0 ? quantity_refuse(use, error, size_units, "a size such as 512m, 512MiB or 1.5g") : 0;
}

int option_duration(const struct option_use *use, uint64_t *nanoseconds)
{
	const int error = quantity_duration(use->value, nanoseconds);
	return error < 0 ? quantity_refuse(use, error, duration_units, "a duration such as 90s, 10m or 1h30m")
	                 : 0;
}

int option_number(const struct option_use *use, uint64_t least, uint64_t most, uint64_t *out)
{
	uint64_t number;
	if (quantity_count(use->value, &number) < 0 || number < least || number > most)
		return OPTION_REFUSE(use, "give a whole number from %" PRIu64 " to %" PRIu64, least, most);
	*out = number;
	return 0;
}

int option_choice(const struct option_use *use)
{
	struct spelling spelling = {.typed = use->value};
	const char *listing = "";
	int position = 0;
	for (const char *rest = use->option->value_form; *rest; position++) {
		const int length = (int)strcspn(rest, "|");
		const char *choice = string_pool_printf(use->pool, "%.*s", length, rest);
		if (strcmp(choice, use->value) == 0)
			return position;
		spelling_consider(&spelling, choice);
		rest += length + (rest[length] == '|');
		const char *separator = *rest ? ", " : " or ";
		listing = string_pool_printf(use->pool, "%s%s%s", listing, position ? separator : "", choice);
	}
	if (spelling_is_close(&spelling))
		return OPTION_REFUSE(use, "did you mean '%s'? The choices are %s", spelling.nearest, listing);
	return OPTION_REFUSE(use, "no such choice; use %s", listing);
}

int option_path(const struct option_use *use, const char *path, const char **out)
{
	if (path[0] != '~') {
		*out = path;
		return 0;
	}

	const int name_length = (int)strcspn(path + 1, "/:");
	const char *name = string_pool_printf(use->pool, "%.*s", name_length, path + 1);
	const char *home = name[0] ? account_home_of(use->pool, name) : account_home_of_caller(use->pool);
	if (!home && name[0])
		return OPTION_REFUSE(
		        use,
		        "/etc/passwd has no user '%s'; write ~/%s for a path in your home, or ./~%s "
		        "for a file of that name",
		        name, name, name);
	if (!home)
		return OPTION_REFUSE(use, "your home folder is unknown; set HOME, or give the whole path");
	*out = string_pool_printf(use->pool, "%s%s", home, path + 1 + name_length);
	return 0;
}
