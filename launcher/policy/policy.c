#include "launcher/policy/policy.h"

#include <string.h>

#include "base/containers.h"
#include "launcher/options/groups.h"
#include "launcher/options/quantity.h"
#include "launcher/policy/outline.h"
#include "launcher/refuse.h"

#define VERSION_KEY "version"
/* So that a long key or value leaves room in a line for what is wrong with it. */
#define SHOWN_MAX_BYTES 80

struct policy {
	const char *file_name;
	struct outline outline;
	struct string_pool *pool;
	struct option_uses *uses;
};

static bool entry_is_key(const struct outline_entry *entry, const char *name)
{
	return entry->kind == OUTLINE_KEY && strcmp(entry->text, name) == 0;
}

static bool entry_is_null(const struct outline_entry *entry)
{
	return entry->is_plain && (!entry->text[0] || strcasecmp(entry->text, "null") == 0);
}

static bool entry_is_tilde(const struct outline_entry *entry)
{
	return entry->is_plain && strcmp(entry->text, "~") == 0;
}

/*
 * Returns whether the policy has a version. It comes first, since a newer policy may have keys that are
 * unknown here.
 */
static int version_check(const struct policy *policy)
{
	const struct outline *outline = &policy->outline;
	for (uint32_t i = 0; i < outline->count; i++) {
		if (!entry_is_key(&outline->entries[i], VERSION_KEY))
			continue;
		const size_t line = outline->entries[i].line;
		const bool has_value =
		        i + 1 < outline->count && outline->entries[i + 1].kind == OUTLINE_VALUE;
		const char *text = has_value ? outline->entries[i + 1].text : "";
		uint64_t version;
		if (quantity_count(text, &version) < 0 || version == 0)
			return REFUSE("%s:%zu: version: '%.*s' is no version; did you mean 'version: %d'?",
			              policy->file_name, line, SHOWN_MAX_BYTES, text, POLICY_VERSION);
		if (version > POLICY_VERSION)
			return REFUSE("%s:%zu: the policy has version %s, and this sentry reads version %d; "
			              "upgrade sentry",
			              policy->file_name, line, text, POLICY_VERSION);
		return true;
	}
	return false;
}

static int unknown_key_refuse(const struct policy *policy, const struct outline_entry *key)
{
	struct spelling spelling = {.typed = key->text + strspn(key->text, "-")};
	option_names_consider(&spelling, true);
	spelling_consider(&spelling, VERSION_KEY);
	if (spelling_is_close(&spelling))
		return REFUSE("%s:%zu: unknown key '%.*s'; did you mean '%s'?", policy->file_name, key->line,
		              SHOWN_MAX_BYTES, key->text, spelling.nearest);
	return REFUSE("%s:%zu: unknown key '%.*s'; the nearest is '%s', and the keys are the options in "
	              "'sentry --help'",
	              policy->file_name, key->line, SHOWN_MAX_BYTES, key->text, spelling.nearest);
}

/* The version's key has no option. */
static int key_read(const struct policy *policy, const struct outline_entry *key, const struct option **out)
{
	const struct option *option = option_find(key->text);
	if (!option && !entry_is_key(key, VERSION_KEY))
		return unknown_key_refuse(policy, key);
	if (option && option->is_flag_only)
		return REFUSE("%s:%zu: '%s' cannot be set by a policy; give --%s on the command line",
		              policy->file_name, key->line, key->text, key->text);
	for (const struct outline_entry *earlier = policy->outline.entries; earlier < key; earlier++)
		if (entry_is_key(earlier, key->text))
			return REFUSE("%s:%zu: '%s' was given on line %zu already; %s", policy->file_name,
			              key->line, key->text, earlier->line,
			              option && option->repeats ? "join the two into one list"
			                                        : "remove one");
	*out = option;
	return 0;
}

/* Returns whether the switch is on. */
static int switch_read(const struct option_use *use, const char *text)
{
	static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
	struct spelling spelling = {.typed = text};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (strcasecmp(text, words[i]) == 0)
			return (int)(i % 2);
		spelling_consider(&spelling, words[i]);
	}
	if (text[0] && !text[1])
		return OPTION_REFUSE(use, "give true or false, not '%s'", text);
	if (text[0] && spelling_is_close(&spelling))
		return OPTION_REFUSE(use, "'%s' is not true or false; did you mean '%s'?", text,
		                     spelling.nearest);
	return OPTION_REFUSE(use, "give true or false");
}

/* `NAME: VALUE` stands for NAME=VALUE, and `NAME:` for NAME. */
static int pair_read(struct option_use *use, const struct outline_entry *pair)
{
	const char *form = use->option->value_form;
	if (strncmp(form, "NAME=", strlen("NAME=")) != 0 && strncmp(form, "NAME[=", strlen("NAME[=")) != 0)
		return OPTION_REFUSE(
		        use,
		        "expected %s, not a mapping; check the indentation, and leave no space after a colon "
		        "within a value",
		        form);
	if (!pair->name[0] || strchr(pair->name, '='))
		return OPTION_REFUSE(use, "expected %s; put a value that holds ': ' in quotes", form);
	const bool has_value = !entry_is_null(pair) && !entry_is_tilde(pair);
	use->value = has_value ? string_pool_printf(use->pool, "%s=%s", pair->name, pair->text) : pair->name;
	return 0;
}

/* A mistyped list would pass for one glob or name, which matches nothing. */
static int single_value_check(const struct option_use *use, const struct outline_entry *entry)
{
	if (entry->is_plain && entry->text[0] == '-')
		return OPTION_REFUSE(use, "put a space after the - of each item, or this value in quotes");
	const bool may_hold_anything = use->option->is_path || use->option->hides_value;
	if (strchr(entry->text, '\n') ||
	    (!may_hold_anything && entry->is_plain && strpbrk(entry->text, " ,")))
		return OPTION_REFUSE(
		        use, "several values need a list, as in [one, other]; put a single one in quotes");
	return 0;
}

static int text_read(struct option_use *use, const struct outline_entry *entry)
{
	if (entry_is_null(entry) || !entry->text[0])
		return OPTION_REFUSE(use, "the value is missing; give %s", use->option->value_form);
	if (entry->kind == OUTLINE_VALUE && entry_is_tilde(entry))
		return OPTION_REFUSE(
		        use,
		        "in YAML a lone ~ means no value; write ~/ for the home folder, or remove the key");
	if (entry->kind == OUTLINE_VALUE && use->option->repeats)
		TRY(single_value_check(use, entry));
	use->value = entry->text;
	return 0;
}

static int value_read(const struct policy *policy, const struct option *option,
                      const struct outline_entry *entry)
{
	struct option_use use = {
	        .option = option,
	        .is_from_policy = true,
	        .pool = policy->pool,
	        .origin = string_pool_printf(policy->pool, "%s:%zu: %s", policy->file_name, entry->line,
	                                     option->name),
	};
	if (!option->repeats && entry->kind != OUTLINE_VALUE)
		return OPTION_REFUSE(&use, "it takes one value, not a list or a mapping; write '%s: %s'",
		                     option->name, option->value_form ? option->value_form : "true");
	if (!option->value_form)
		return TRY(switch_read(&use, entry->text)) ? option_uses_add(policy->uses, use) : 0;
	/* A list whose items are all commented out. */
	if (option->repeats && entry->kind == OUTLINE_VALUE && entry_is_null(entry))
		return 0;

	TRY(entry->kind == OUTLINE_PAIR ? pair_read(&use, entry) : text_read(&use, entry));
	return option_uses_add(policy->uses, use);
}

static int entries_read(const struct policy *policy)
{
	const bool has_version = TRY(version_check(policy));
	const struct option *option = NULL;
	for (uint32_t i = 0; i < policy->outline.count; i++) {
		const struct outline_entry *entry = &policy->outline.entries[i];
		if (entry->kind == OUTLINE_KEY)
			TRY(key_read(policy, entry, &option));
		else if (option)
			TRY(value_read(policy, option, entry));
	}
	if (!has_version)
		return REFUSE("%s:1: the policy %s; start it with 'version: %d'", policy->file_name,
		              policy->outline.count ? "has no version" : "is empty", POLICY_VERSION);
	return 0;
}

int policy_parse(const char *file_name, struct bytes yaml, struct string_pool *pool, struct option_uses *uses)
{
	OWNED(outline) outline = {0};
	TRY(outline_parse(file_name, yaml, pool, &outline));
	return entries_read(&(struct policy){file_name, outline, pool, uses});
}
