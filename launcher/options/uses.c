#include "launcher/options/uses.h"

#include <string.h>

#include "base/memory.h"
#include "launcher/options/groups.h"
#include "launcher/refuse.h"
#include "launcher/usage.h"

#define FIRST_CAPACITY 16
/* So that a long value leaves room in a line for what is wrong with it. */
#define SHOWN_VALUE_MAX_BYTES 512

void option_uses_cleanup(struct option_uses *uses)
{
	memory_free(uses->each);
	*uses = (struct option_uses){0};
}

static void earlier_use_drop(struct option_uses *uses, const struct option *option)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < uses->count; i++)
		if (uses->each[i].option != option)
			uses->each[kept++] = uses->each[i];
	uses->count = kept;
}

int option_uses_append(struct option_uses *uses, struct option_use use)
{
	if (!use.option->repeats)
		earlier_use_drop(uses, use.option);
	if (uses->count == OPTION_MAX_USES)
		return OPTION_REFUSE(&use, "more than %d options in all; give fewer", OPTION_MAX_USES);
	if (uses->count == uses->capacity) {
		const uint32_t capacity = uses->capacity ? 2 * uses->capacity : FIRST_CAPACITY;
		struct option_use *grown = memory_resize(uses->each, capacity * sizeof *grown);
		if (!grown)
			return REFUSE("out of memory");
		uses->each = grown;
		uses->capacity = capacity;
	}
	uses->each[uses->count++] = use;
	return 0;
}

int option_uses_add(struct option_uses *uses, struct option_use use)
{
	if (use.value && !use.option->hides_value)
		use.origin =
		        string_pool_printf(use.pool, "%s%s %.*s", use.origin, use.is_from_policy ? ":" : "",
		                           SHOWN_VALUE_MAX_BYTES, use.value);
	if (use.value && use.option->is_path)
		TRY(option_path(&use, use.value, &use.value));
	return use.pool->failed ? REFUSE("out of memory") : option_uses_append(uses, use);
}

static int unknown_flag_refuse(const char *flag)
{
	struct spelling spelling = {.typed = flag + strspn(flag, "-")};
	option_names_consider(&spelling, false);
	if (spelling_is_close(&spelling))
		return REFUSE("unknown option %s; did you mean --%s?", flag, spelling.nearest);
	return REFUSE("unknown option %s; 'sentry --help' lists the options", flag);
}

/* Returns the number of words that the flag took. */
static int flag_read(struct option_uses *uses, struct string_pool *pool, char **words)
{
	const int flag_length = (int)strcspn(words[0], "=");
	const bool value_is_attached = words[0][flag_length] == '=';
	const char *flag = string_pool_printf(pool, "%.*s", flag_length, words[0]);
	const struct option *option = strncmp(flag, "--", 2) == 0 ? option_find(flag + 2) : NULL;
	if (!option)
		return unknown_flag_refuse(flag);

	struct option_use use = {.option = option, .origin = flag, .pool = pool};
	if (!option->value_form && value_is_attached)
		return REFUSE("%s takes no value; remove '%s'", flag, words[0] + flag_length);
	if (option->value_form) {
		use.value = value_is_attached ? words[0] + flag_length + 1 : words[1];
		if (!use.value || !use.value[0] || (!value_is_attached && strncmp(use.value, "--", 2) == 0))
			return REFUSE("%s needs a value; use %s %s", flag, flag, option->value_form);
	}
	TRY(option_uses_add(uses, use));
	return use.value && !value_is_attached ? 2 : 1;
}

int option_uses_read_flags(struct option_uses *uses, struct string_pool *pool, char ***words)
{
	char **rest = *words;
	while (rest[0] && rest[0][0] == '-' && strcmp(rest[0], "--") != 0) {
		if (usage_is_asked_for(rest[0]))
			return 1;
		rest += TRY(flag_read(uses, pool, rest));
	}
	*words = rest[0] && strcmp(rest[0], "--") == 0 ? rest + 1 : rest;
	return 0;
}
