#include "launcher/named/words.h"

#include <string.h>

#include "base/containers.h"
#include "launcher/options/spelling.h"
#include "launcher/refuse.h"
#include "launcher/run/environment.h"
#include "launcher/usage.h"

static int variable_add(struct words *out, const struct option_use *use)
{
	TRY(environment_option_check(use));
	if (out->variable_count == WORDS_MAX_VARIABLES)
		return OPTION_REFUSE(use, "at most %d variables can be given", WORDS_MAX_VARIABLES);
	out->variables[out->variable_count++] = use->value;
	return 0;
}

static int folder_set(struct words *out, const struct option_use *use)
{
	out->folder = use->value;
	return 0;
}

static int timeout_set(struct words *out, const struct option_use *use)
{
	return option_duration(use, &out->timeout_ns);
}

static int grace_set(struct words *out, const struct option_use *use)
{
	return option_duration(use, &out->grace_ns);
}

static const struct valued_flag {
	const char *name;
	unsigned needs;
	int (*apply)(struct words *out, const struct option_use *use);
} valued_flags[] = {
        {"--env", ACCEPT_COMMAND, variable_add},
        {"--workdir", ACCEPT_COMMAND, folder_set},
        {"--timeout", ACCEPT_COMMAND, timeout_set},
        {"--grace", ACCEPT_GRACE, grace_set},
};

static int flag_apply(const struct valued_flag *flag, const char *value, struct words *out)
{
	if (!value || !value[0])
		return REFUSE("%s needs a value", flag->name);
	OWNED(string_pool) pool = {0};
	const struct option option = {.name = flag->name + strlen("--")};
	return flag->apply(out, &(struct option_use){&option, value, flag->name, .pool = &pool});
}

/* Returns how many words it has used. */
static int flag_read(const char *subcommand, unsigned accepted, char **words, struct words *out)
{
	if (usage_is_asked_for(words[0]) || strcmp(words[0], "--json") == 0) {
		*(usage_is_asked_for(words[0]) ? &out->wants_help : &out->as_json) = true;
		return 1;
	}
	const size_t length = strcspn(words[0], "=");
	const bool has_own_value = words[0][length];
	struct spelling spelling = {.typed = words[0]};
	spelling_consider(&spelling, "--json");
	for (const struct valued_flag *flag = valued_flags; flag < valued_flags + ARRAY_SIZE(valued_flags);
	     flag++) {
		if (!(accepted & flag->needs))
			continue;
		if (strlen(flag->name) == length && strncmp(flag->name, words[0], length) == 0) {
			TRY(flag_apply(flag, has_own_value ? words[0] + length + 1 : words[1], out));
			return has_own_value ? 1 : 2;
		}
		spelling_consider(&spelling, flag->name);
	}
	if (spelling_is_close(&spelling))
		return REFUSE("%s has no option %.*s; did you mean %s?", subcommand, (int)length, words[0],
		              spelling.nearest);
	return REFUSE("%s has no option %.*s; what a sandbox may do is settled by 'sentry start'", subcommand,
	              (int)length, words[0]);
}

int words_read(const char *subcommand, unsigned accepted, char **words, struct words *out)
{
	while (*words && strcmp(*words, "--") != 0) {
		if (words[0][0] == '-')
			words += TRY(flag_read(subcommand, accepted, words, out));
		else if (!out->name && (accepted & ACCEPT_NAME))
			out->name = *words++;
		else
			break;
	}
	out->command = *words && strcmp(*words, "--") == 0 ? words + 1 : words;

	if (out->wants_help)
		return 0;
	if (!out->name && (accepted & ACCEPT_NAME))
		return REFUSE("no sandbox named; use 'sentry %s NAME%s'", subcommand,
		              accepted & ACCEPT_COMMAND ? " -- COMMAND" : "");
	if (!out->command[0] && (accepted & ACCEPT_COMMAND))
		return REFUSE("no command given; use 'sentry %s %s -- COMMAND [ARG...]'", subcommand,
		              out->name);
	if (out->command[0] && !(accepted & ACCEPT_COMMAND))
		return REFUSE("unexpected argument '%s' to %s", out->command[0], subcommand);
	return 0;
}

bool words_take_flag(char **words, const char *flag)
{
	char **kept = words;
	for (; *words; words++)
		if (strcmp(*words, flag) != 0)
			*kept++ = *words;
	*kept = NULL;
	return kept != words;
}
