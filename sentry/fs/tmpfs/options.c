#include "sentry/fs/tmpfs/options.h"

#include <string.h>

#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"

/* Reads at least one digit, and moves past them all. */
static int digits_parse(const char **text, unsigned base, uint64_t *out)
{
	const char *cursor = *text;
	uint64_t value = 0;
	for (; *cursor >= '0' && *cursor < (char)('0' + base); cursor++)
		if (multiply_overflows(value, base, &value) || add_overflows(value, *cursor - '0', &value))
			return -EINVAL;
	if (cursor == *text)
		return -EINVAL;
	*text = cursor;
	*out = value;
	return 0;
}

static int number_parse(const char *text, unsigned base, uint32_t *out)
{
	uint64_t value;
	TRY(digits_parse(&text, base, &value));
	if (*text || value > UINT32_MAX)
		return -EINVAL;
	*out = value;
	return 0;
}

/* "12", "12k" or "12G", times `unit`; or "12%" of the host's memory. */
static int amount_parse(const char *text, uint64_t unit, uint64_t *out)
{
	static const char suffixes[] = "kKmMgGtTpPeE";
	uint64_t value;
	TRY(digits_parse(&text, 10, &value));

	uint64_t scale = 1;
	if (*text) {
		const char *suffix = strchr(suffixes, *text);
		if (text[1] || (!suffix && *text != '%'))
			return -EINVAL;
		scale = suffix ? KIB << (10 * ((suffix - suffixes) / 2)) : kernel.host->memory_bytes / 100;
	}
	if (multiply_overflows(value, scale, &value) || multiply_overflows(value, unit, &value) ||
	    value > INT64_MAX)
		return -EINVAL;
	*out = value;
	return 0;
}

static int option_apply(const char *name, const char *value, const struct cred *cred,
                        struct tmpfs_settings *settings)
{
	uint32_t number;
	if (strcmp(name, "size") == 0)
		return amount_parse(value, 1, &settings->max_bytes);
	if (strcmp(name, "nr_blocks") == 0)
		return amount_parse(value, LX_PAGE_SIZE, &settings->max_bytes);
	if (strcmp(name, "nr_inodes") == 0)
		return amount_parse(value, 1, &settings->max_inodes);
	if (strcmp(name, "mode") == 0) {
		TRY(number_parse(value, 8, &number));
		settings->mode = number & LX_S_IALLUGO;
		return 0;
	}
	if (strcmp(name, "uid") == 0) {
		TRY(number_parse(value, 10, &number));
		return cred_map_user(cred, number, &settings->user);
	}
	if (strcmp(name, "gid") == 0) {
		TRY(number_parse(value, 10, &number));
		return cred_map_group(cred, number, &settings->group);
	}
	/* These ask for what always holds. */
	if (strcmp(name, "inode64") == 0 || (strcmp(name, "huge") == 0 && strcmp(value, "never") == 0))
		return 0;
	LOG_UNSUPPORTED("the tmpfs option %s", name);
	return -EINVAL;
}

int tmpfs_options_parse(const char *options, const struct cred *cred, struct tmpfs_settings *settings)
{
	SCOPED char *copy = memory_copy_string(options);
	if (!copy)
		return -ENOMEM;

	struct tmpfs_settings parsed = *settings;
	for (char *rest = copy; rest;) {
		char *value = strsep(&rest, ",");
		const char *name = strsep(&value, "=");
		if (*name)
			TRY(option_apply(name, value ? value : "", cred, &parsed));
	}
	*settings = parsed;
	return 0;
}
