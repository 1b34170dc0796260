#include "runsc-compat/cli/flags.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launcher/refuse.h"

#define HELP_COLUMN 32

int number_parse(const char *text, int64_t lowest, int64_t highest, int64_t *out)
{
	if (!isdigit((unsigned char)text[text[0] == '-']))
		return -EINVAL;
	char *end;
	errno = 0;
	const long long number = strtoll(text, &end, 10);
	if (errno || *end || number < lowest || number > highest)
		return -EINVAL;
	*out = number;
	return 0;
}

static const struct flag *flag_find(const struct flag *flags, const char *name, size_t length)
{
	for (; flags->name; flags++)
		if ((strlen(flags->name) == length && strncmp(flags->name, name, length) == 0) ||
		    (length == 1 && name[0] == flags->letter))
			return flags;
	return NULL;
}

static bool flag_is_switch(const struct flag *flag)
{
	return flag->kind == FLAG_SWITCH || flag->kind == FLAG_IGNORED_SWITCH;
}

static bool flag_takes_word(const struct flag *flag, const char *word)
{
	if (flag->kind != FLAG_MAYBE)
		return !flag_is_switch(flag);
	return word && (strcmp(word, "true") == 0 || strcmp(word, "false") == 0 || strcmp(word, "auto") == 0);
}

static int switch_parse(const struct flag *flag, const char *value, bool *out)
{
	const bool is_true = strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0;
	if (!is_true && strcasecmp(value, "false") != 0 && strcmp(value, "0") != 0)
		return REFUSE("invalid value \"%s\" for flag -%s: expected true or false", value, flag->name);
	*out = is_true;
	return 0;
}

static int list_add(struct flag_list *list, const struct flag *flag, const char *value)
{
	if (list->count == FLAG_MAX_REPEATS)
		return REFUSE("flag -%s is given more than %d times", flag->name, FLAG_MAX_REPEATS);
	list->values[list->count++] = value;
	return 0;
}

static int flag_apply(const struct flag *flag, const char *value, struct flag_list *ignored)
{
	int64_t number;
	switch (flag->kind) {
	case FLAG_SWITCH:
		return switch_parse(flag, value, flag->target);
	case FLAG_TEXT:
	case FLAG_MAYBE:
		*(const char **)flag->target = value;
		return 0;
	case FLAG_COUNT:
		if (number_parse(value, 0, INT32_MAX, &number) < 0)
			return REFUSE("invalid value \"%s\" for flag -%s: expected a number", value,
			              flag->name);
		*(uint32_t *)flag->target = number;
		return 0;
	case FLAG_LIST:
		return list_add(flag->target, flag, value);
	default:
		return ignored ? list_add(ignored, flag, flag->name) : 0;
	}
}

int flags_parse(const struct flag *flags, char *const *words, struct flag_list *ignored)
{
	int taken = 0;
	while (words[taken] && words[taken][0] == '-' && words[taken][1]) {
		const char *word = words[taken++];
		if (strcmp(word, "--") == 0)
			break;
		const char *name = word + 1 + (word[1] == '-');
		if (strcmp(name, "help") == 0 || strcmp(name, "h") == 0)
			return FLAGS_HELP;

		const size_t length = strcspn(name, "=");
		const struct flag *flag = flag_find(flags, name, length);
		if (!flag)
			return REFUSE("flag provided but not defined: -%.*s", (int)length, name);
		const char *value = name[length]                          ? name + length + 1
		                    : flag_takes_word(flag, words[taken]) ? words[taken++]
		                                                          : "true";
		if (!value)
			return REFUSE("flag needs an argument: -%s", flag->name);
		TRY(flag_apply(flag, value, ignored));
	}
	return taken;
}

void flags_print_help(const struct flag *flags)
{
	for (; flags->name; flags++) {
		if (!flags->help)
			continue;
		int width = flags->letter ? printf("  -%c, ", flags->letter) : printf("      ");
		width += printf("--%s%s", flags->name, flag_takes_word(flags, NULL) ? " VALUE" : "");
		printf("%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", flags->help);
	}
}
