#include "launcher/run/environment.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"

/* By name, since a secret could be kept under any other that starts with LC_. */
static const char *const inherited_names[] = {
        "PATH",        "TERM",         "LANG",           "LANGUAGE",          "LC_ALL",     "LC_CTYPE",
        "LC_NUMERIC",  "LC_TIME",      "LC_COLLATE",     "LC_MONETARY",       "LC_PAPER",   "LC_NAME",
        "LC_MESSAGES", "LC_TELEPHONE", "LC_MEASUREMENT", "LC_IDENTIFICATION", "LC_ADDRESS",
};

int environment_option_check(const struct option_use *use)
{
	const size_t name_length = strcspn(use->value, "=");
	if (name_length == 0)
		return OPTION_REFUSE(use, "the name is empty; use NAME[=VALUE]");
	const size_t first_word_length = strcspn(use->value, " \t\r\n,");
	if (first_word_length < name_length)
		return OPTION_REFUSE(use,
		                     "the name '%.*s' goes on after a space or a comma; give one NAME or "
		                     "NAME=VALUE at a time",
		                     (int)first_word_length, use->value);
	return 0;
}

static int variable_inherit(struct draft *draft, const char *name)
{
	const char *value = getenv(name);
	return value ? draft_variable_set(draft, name, value) : 0;
}

static int option_follow(struct draft *draft, const char *given)
{
	const char *equals = strchr(given, '=');
	if (!equals)
		return variable_inherit(draft, given);
	return draft_variable_set(
	        draft, string_pool_printf(draft->pool, "%.*s", (int)(equals - given), given), equals + 1);
}

int environment_build(const struct run_settings *settings, struct account user, struct draft *draft)
{
	for (size_t i = 0; i < ARRAY_SIZE(inherited_names); i++)
		TRY(variable_inherit(draft, inherited_names[i]));
	TRY(draft_variable_set(draft, "HOME", user.home));
	if (user.name)
		TRY(draft_variable_set(draft, "USER", user.name));

	for (uint32_t i = 0; i < settings->variable_count; i++)
		TRY(option_follow(draft, settings->variables[i]->value));
	return 0;
}
