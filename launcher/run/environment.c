#include "launcher/run/environment.h"

#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/refuse.h"

/* By name, since a secret could be kept under any other that starts with LC_. */
static const char *const inherited_names[] = {
        "PATH",        "TERM",         "LANG",           "LANGUAGE",          "LC_ALL",     "LC_CTYPE",
        "LC_NUMERIC",  "LC_TIME",      "LC_COLLATE",     "LC_MONETARY",       "LC_PAPER",   "LC_NAME",
        "LC_MESSAGES", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION", "LC_ADDRESS",
};

/* HOME and USER. */
#define ACCOUNT_VARIABLE_COUNT 2

static bool variable_has_name(const char *variable, const char *name, size_t name_length)
{
	return strncmp(variable, name, name_length) == 0 && variable[name_length] == '=';
}

static void variable_set(struct string_list *list, const char *variable)
{
	const size_t name_length = strcspn(variable, "=");
	uint32_t index = 0;
	while (index < list->count && !variable_has_name(list->strings[index], variable, name_length))
		index++;
	list->strings[index] = variable;
	list->count += index == list->count;
}

static void variable_inherit(struct string_list *list, const char *name)
{
	for (char **variable = environ; *variable; variable++) {
		if (variable_has_name(*variable, name, strlen(name))) {
			variable_set(list, *variable);
			return;
		}
	}
}

int environment_build(struct string_pool *pool, const struct run_options *options, const char *home,
                      const char *user_name, struct string_list *out)
{
	const size_t capacity =
	        ARRAY_SIZE(inherited_names) + ACCOUNT_VARIABLE_COUNT + options->variable_count;
	struct string_list list = {.strings = memory_array(capacity + 1, sizeof *list.strings)};
	if (!list.strings)
		return REFUSE("out of memory");

	for (size_t i = 0; i < ARRAY_SIZE(inherited_names); i++)
		variable_inherit(&list, inherited_names[i]);
	variable_set(&list, string_pool_printf(pool, "HOME=%s", home));
	if (user_name)
		variable_set(&list, string_pool_printf(pool, "USER=%s", user_name));

	for (uint32_t i = 0; i < options->variable_count; i++) {
		if (strchr(options->variables[i], '='))
			variable_set(&list, options->variables[i]);
		else
			variable_inherit(&list, options->variables[i]);
	}
	*out = list;
	return 0;
}
