#include "sentry/fs/tmpfs/options.h"

#include <string.h>

#include "base/log.h"
#include "base/math.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/options.h"

/* "12", "12k" or "12G", times `unit`; or "12%" of the host's memory. */
static int amount_parse(struct bytes text, uint64_t unit, uint64_t *out)
{
	static const char suffixes[] = "kKmMgGtTpPeE";
	uint64_t value;
	TRY(option_take_number(&text, 10, &value));

	uint64_t scale = 1;
	if (text.length) {
		const char *suffix = strchr(suffixes, text.data[0]);
		if (text.length > 1 || (!suffix && text.data[0] != '%'))
			return -EINVAL;
		scale = suffix ? KIB << (10 * ((suffix - suffixes) / 2)) : kernel.host->memory_bytes / 100;
	}
	if (multiply_overflows(value, scale, &value) || multiply_overflows(value, unit, &value) ||
	    value > INT64_MAX)
		return -EINVAL;
	*out = value;
	return 0;
}

static int option_apply(struct bytes option, const struct cred *cred, struct tmpfs_settings *settings)
{
	uint32_t number;
	if (option_take(&option, "size="))
		return amount_parse(option, 1, &settings->max_bytes);
	if (option_take(&option, "nr_blocks="))
		return amount_parse(option, LX_PAGE_SIZE, &settings->max_bytes);
	if (option_take(&option, "nr_inodes="))
		return amount_parse(option, 1, &settings->max_inodes);
	if (option_take(&option, "mode=")) {
		TRY(option_value_parse(option, 8, &number));
		settings->mode = number & LX_S_IALLUGO;
		return 0;
	}
	if (option_take(&option, "uid=")) {
		TRY(option_value_parse(option, 10, &number));
		return cred_map_user(cred, number, &settings->user);
	}
	if (option_take(&option, "gid=")) {
		TRY(option_value_parse(option, 10, &number));
		return cred_map_group(cred, number, &settings->group);
	}
	/* These ask for what always holds. */
	if (option_is(option, "inode64") || option_is(option, "huge=never"))
		return 0;
	LOG_UNSUPPORTED("the tmpfs option %.*s", (int)option.length, option.data);
	return -EINVAL;
}

int tmpfs_options_parse(const char *options, const struct cred *cred, struct tmpfs_settings *settings)
{
	struct tmpfs_settings parsed = *settings;
	for (struct bytes option; option_next(&options, &option);)
		TRY(option_apply(option, cred, &parsed));
	*settings = parsed;
	return 0;
}
