#include "launcher/run/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "launcher/refuse.h"
#include "launcher/run/environment.h"
#include "launcher/run/explain.h"
#include "launcher/run/layout.h"
#include "launcher/sandbox.h"
#include "launcher/usage.h"

#define HOSTNAME "sentry"

/* The caller keeps its own HOME and USER; another user gets those of its account. */
static int user_choose(struct string_pool *pool, struct layout_request *request)
{
	const struct run_options *options = request->options;
	struct account *user = &request->user;
	*user = request->caller;
	if (options->user)
		TRY(account_parse(pool, options->rootfs ? options->rootfs : "/", options->user, user));

	if (user->user_id == request->caller.user_id) {
		const char *name = getenv("USER");
		const char *home = getenv("HOME");
		user->name = name ? name : user->name;
		user->home = home ? home : user->home;
	}
	user->home = layout_choose_home(pool, user->home, *user);
	return 0;
}

static int arguments_copy(char **command, struct string_list *list)
{
	while (command[list->count])
		list->count++;
	list->strings = memory_array(list->count + 1, sizeof *list->strings);
	if (!list->strings)
		return REFUSE("out of memory");
	memcpy(list->strings, command, list->count * sizeof *command);
	return 0;
}

static int description_build(struct string_pool *pool, const struct run_options *options,
                             struct description *description)
{
	struct layout_request request = {.options = options, .caller = account_of_caller(pool)};
	TRY(user_choose(pool, &request));
	TRY(layout_build(pool, &request, description));
	TRY(environment_build(pool, options, request.user.home, request.user.name,
	                      &description->process.environment));
	TRY(arguments_copy(options->command, &description->process.arguments));

	description->platform = options->platform;
	description->trace_syscalls = options->strace;
	description->verbose = options->verbose;
	description->no_rewrite = options->no_rewrite;
	description->container.hostname = HOSTNAME;
	description->process.user_id = request.user.user_id;
	description->process.group_id = request.user.group_id;
	return pool->failed ? REFUSE("out of memory") : 0;
}

int run_main(char **arguments)
{
	static struct run_options options;
	if (run_options_parse(arguments, &options) < 0)
		return EXIT_OWN_FAILURE;
	if (options.help)
		return usage_print();

	OWNED(string_pool) pool = {0};
	OWNED(description) description = {0};
	struct sandbox_outcome outcome;
	if (description_build(&pool, &options, &description) < 0 || sandbox_run(&description, &outcome) < 0)
		return EXIT_OWN_FAILURE;
	return outcome.failed_to_boot ? boot_failure_explain(&description, outcome.failure) : outcome.status;
}
