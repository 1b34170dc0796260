#include "launcher/run/request.h"

#include <string.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "launcher/options/groups.h"
#include "launcher/policy/policy_file.h"
#include "launcher/refuse.h"
#include "launcher/run/layout.h"

static int command_take(struct request *request, char **command)
{
	if (!command[0] && request->front_end == FRONT_END_RUN)
		return REFUSE("no command given; use 'sentry run [OPTIONS] [--] COMMAND [ARG...]'");
	if (command[0] && request->front_end != FRONT_END_RUN && request->front_end != FRONT_END_START)
		return REFUSE("unexpected argument '%s'; only options go here, such as --policy FILE",
		              command[0]);

	struct string_list *list = &request->description.process.arguments;
	while (command[list->count])
		list->count++;
	list->strings = memory_array(list->count + 1, sizeof *list->strings);
	if (!list->strings)
		return REFUSE("out of memory");
	memcpy(list->strings, command, list->count * sizeof *command);
	return 0;
}

/* The flags alone say whether the policy may be read at all. */
static int policy_load(struct request *request, const struct option_uses *flags,
                       const struct option_use **policy)
{
	SCOPED struct run_settings *settings = memory_new(struct run_settings);
	if (!settings)
		return REFUSE("out of memory");
	for (uint32_t i = 0; i < flags->count; i++)
		if (option_groups[option_group_position(flags->each[i].option)] == &run_options)
			TRY(flags->each[i].option->apply(settings, &flags->each[i]));

	*policy = settings->policy;
	request->policy_is_trusted = settings->trusts_policy;
	if (!settings->policy)
		return settings->trusts_policy ? REFUSE("--trust-policy needs a policy; add --policy FILE")
		                               : 0;
	layout_find_workspace(settings, &request->draft);
	if (!request->policy_is_trusted)
		TRY(policy_file_check_place(settings->policy, &request->draft.workspace));
	return policy_file_read(settings->policy, &request->uses, &request->draft.policy_path);
}

static int uses_apply(struct request *request)
{
	for (size_t i = 0; option_groups[i]; i++) {
		CHECK(i < REQUEST_MAX_GROUPS);
		request->settings[i] = memory_alloc(option_groups[i]->settings_bytes);
		if (!request->settings[i])
			return REFUSE("out of memory");
	}
	for (uint32_t i = 0; i < request->uses.count; i++) {
		const struct option_use *use = &request->uses.each[i];
		TRY(use->option->apply(request->settings[option_group_position(use->option)], use));
	}
	return 0;
}

/* The layout checks the paths of mounts, which are only a part of their values. */
static int paths_check(const struct request *request)
{
	for (uint32_t i = 0; i < request->uses.count; i++) {
		const struct option_use *use = &request->uses.each[i];
		if (use->option->is_path && option_groups[option_group_position(use->option)] != &run_options)
			TRY(workspace_path_check(&request->draft.workspace, use, use->value));
	}
	return 0;
}

/*
 * The caller's soft limit on file sizes is for the workload, and not for a stage's record or the audit log.
 */
static int groups_finish(struct request *request)
{
	struct rlimit file_size = {0};
	const bool is_raised =
	        getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < file_size.rlim_max &&
	        setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_size.rlim_max, file_size.rlim_max}) == 0;
	int error = 0;
	for (size_t i = 0; error >= 0 && option_groups[i]; i++)
		if (option_groups[i]->finish)
			error = option_groups[i]->finish(request->settings[i], &request->draft);
	if (is_raised)
		setrlimit(RLIMIT_FSIZE, &file_size);
	return error;
}

int request_read(struct request *request, char **words)
{
	request->draft = (struct draft){.pool = &request->pool,
	                                .description = &request->description,
	                                .uses = &request->uses,
	                                .front_end = request->front_end,
	                                .sandbox_name = request->sandbox_name};
	OWNED(option_uses) flags = {0};
	request->wants_help = TRY(option_uses_read_flags(&flags, &request->pool, &words));
	if (request->wants_help)
		return 0;
	TRY(command_take(request, words));

	const struct option_use *policy;
	TRY(policy_load(request, &flags, &policy));
	for (uint32_t i = 0; i < flags.count; i++)
		TRY(option_uses_append(&request->uses, flags.each[i]));
	TRY(uses_apply(request));

	CHECK(option_groups[0] == &run_options);
	layout_find_workspace(request->settings[0], &request->draft);
	if (policy && !request->policy_is_trusted)
		TRY(policy_file_check_place(policy, &request->draft.workspace));
	TRY(paths_check(request));

	TRY(groups_finish(request));
	return request->pool.failed ? REFUSE("out of memory") : 0;
}

void request_cleanup(struct request *request)
{
	for (size_t i = REQUEST_MAX_GROUPS; i-- > 0;) {
		if (request->settings[i] && option_groups[i]->cleanup)
			option_groups[i]->cleanup(request->settings[i]);
		memory_free(request->settings[i]);
	}
	description_cleanup(&request->description);
	option_uses_cleanup(&request->uses);
	string_pool_cleanup(&request->pool);
}
