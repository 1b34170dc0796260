#include <stdlib.h>

#include "base/containers.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/commands/launch.h"
#include "runsc-compat/stand_in/foreground.h"

/* A row of zeros ends a table, so `create` has all but the last three. */
#define RUN_ONLY_FLAGS 3

static int request_parse(struct invocation *invocation, struct create_request *request, bool *is_kept)
{
	struct flag flags[] = {
	        {"bundle", FLAG_TEXT, &request->bundle, "the bundle's folder (default: this one)", 'b'},
	        {"console-socket", FLAG_TEXT, &request->console_socket, "the socket that gets the terminal",
	         0},
	        {"pid-file", FLAG_TEXT, &request->pid_file, "the file that gets the host process's id", 0},
	        {"preserve-fds", FLAG_COUNT, &request->extra_descriptors,
	         "pass this many descriptors from 3 on", 0},
	        {.name = "no-pivot", .kind = FLAG_IGNORED_SWITCH},
	        {.name = "no-new-keyring", .kind = FLAG_IGNORED_SWITCH},
	        {.name = "user-log", .kind = FLAG_IGNORED_TEXT},
	        {"detach", FLAG_SWITCH, &request->is_detached, "return once it has started", 'd'},
	        {"keep", FLAG_SWITCH, is_kept, "do not delete it when it has ended", 0},
	        {.name = "no-subreaper", .kind = FLAG_IGNORED_SWITCH},
	        {0},
	};
	if (!is_kept)
		flags[ARRAY_SIZE(flags) - 1 - RUN_ONLY_FLAGS] = (struct flag){0};
	TRY(invocation_parse(invocation, flags));

	struct runtime *runtime = invocation->runtime;
	const char *bundle = request->bundle ? request->bundle : ".";
	const int error = path_resolve_on_host(&runtime->pool, bundle, &request->bundle);
	if (error < 0)
		return REFUSE("cannot find the bundle %s: %s", bundle, error_text(error));
	if (request->console_socket && request->console_socket[0] != '/')
		request->console_socket =
		        string_pool_printf(&runtime->pool, "%s/%s", request->bundle, request->console_socket);
	report_set_context(
	        string_pool_printf(&runtime->pool, RUNTIME_NAME " %s failed: ", invocation->command->name));
	return 0;
}

int create_command(struct invocation *invocation)
{
	struct create_request request = {.is_detached = true};
	TRY(request_parse(invocation, &request, NULL));
	OWNED(container) container = container_named(invocation->runtime, invocation->words[0]);
	OWNED(stand_in_child) stand_in = stand_in_child_none();
	return lifecycle_create(&container, &request, &stand_in);
}

/* Someone else may have deleted it meanwhile. */
static void container_discard(struct container *container)
{
	const bool was_lenient = report_set_lenient(true);
	if (container_lock(container, true) == 0)
		IGNORE(lifecycle_destroy(container));
	report_set_lenient(was_lenient);
}

int container_launch(struct container *container, const struct create_request *request, bool is_kept)
{
	OWNED(stand_in_child) stand_in = stand_in_child_none();
	TRY(lifecycle_create(container, request, &stand_in));
	OWNED(host_fd) signals = {request->is_detached ? -1 : foreground_capture()};
	const int error =
	        signals.number < 0 && !request->is_detached ? signals.number : lifecycle_start(container);
	if (error == 0 && request->is_detached)
		return EXIT_SUCCESS;

	const int status = error < 0 ? error : foreground_wait(&stand_in, signals.number);
	if (error < 0 || !is_kept)
		container_discard(container);
	return status;
}

int run_command(struct invocation *invocation)
{
	struct create_request request = {0};
	bool is_kept = false;
	TRY(request_parse(invocation, &request, &is_kept));
	OWNED(container) container = container_named(invocation->runtime, invocation->words[0]);
	return container_launch(&container, &request, is_kept);
}
