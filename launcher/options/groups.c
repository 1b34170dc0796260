#include "launcher/options/groups.h"

#include <string.h>

#include "launcher/audit/options.h"
#include "launcher/guard/options.h"
#include "launcher/limits/limits.h"
#include "launcher/network/settings.h"
#include "launcher/run/deny_exec.h"
#include "launcher/run/options.h"
#include "launcher/run/tools.h"
#include "launcher/secret/secrets.h"
#include "launcher/stage/stage.h"

/* A group that adds mounts or hidden paths comes before those that guard and stage them. */
const struct option_group *const option_groups[] = {
        &run_options,    &tool_options,  &deny_exec_options, &limits_options, &network_options,
        &secret_options, &guard_options, &audit_options,     &stage_options,  NULL,
};

const struct option *option_find(const char *name)
{
	for (const struct option_group *const *group = option_groups; *group; group++)
		for (size_t i = 0; i < (*group)->option_count; i++)
			if (strcmp((*group)->options[i].name, name) == 0)
				return &(*group)->options[i];
	return NULL;
}

size_t option_group_position(const struct option *option)
{
	for (size_t position = 0;; position++) {
		const struct option_group *group = option_groups[position];
		CHECK(group);
		for (size_t i = 0; i < group->option_count; i++)
			if (&group->options[i] == option)
				return position;
	}
}

void option_names_consider(struct spelling *spelling, bool only_keys)
{
	for (const struct option_group *const *group = option_groups; *group; group++)
		for (size_t i = 0; i < (*group)->option_count; i++)
			if (!only_keys || !(*group)->options[i].is_flag_only)
				spelling_consider(spelling, (*group)->options[i].name);
}
