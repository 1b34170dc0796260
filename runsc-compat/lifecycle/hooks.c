#include <unistd.h>

#include "launcher/client.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/host/program.h"
#include "runsc-compat/lifecycle/lifecycle.h"
#include "runsc-compat/stand_in/boot_failure.h"

struct hook_run {
	struct container *container;
	const struct hook *hook;
};

static int namespaces_join(const void *context)
{
	const struct hook_run *run = context;
	return namespaces_join_process(run->container->record.stand_in.id);
}

/* Its path is the image's, so it is workload code, and runs as the container's process would. */
static int hook_run_inside(const void *context)
{
	const struct hook_run *run = context;
	struct container *container = run->container;
	struct process_spec process;
	host_close(host_fd_take(&container->folder));
	TRY(lifecycle_read_process(container, &process));

	const char *only_path[] = {run->hook->path, NULL};
	struct description description = {.container = {.id = container->id}, .process = process.description};
	description.process.environment = run->hook->environment;
	description.process.arguments =
	        run->hook->arguments.count ? run->hook->arguments : (struct string_list){only_path, 1};
	description.process.arguments.strings[0] = run->hook->path;

	struct sandbox_outcome outcome;
	TRY(sandbox_attach(container_socket(container), &description,
	                   &(struct attach_options){.is_for_engine = true}, &outcome));
	if (outcome.failed_to_boot)
		boot_failure_report(&description, outcome.failure);
	return outcome.failed_to_boot ? -ECHILD : outcome.status;
}

static int hook_run(struct container *container, enum hook_kind kind, const struct hook *hook,
                    const char *state)
{
	const char *const only_path[] = {hook->path, NULL};
	struct program program = {
	        .title = string_pool_printf(&container->pool, "the %s hook %s", hook_names[kind], hook->path),
	        .path = kind == HOOK_START_CONTAINER ? NULL : hook->path,
	        .arguments = hook->arguments.count ? hook->arguments.strings : only_path,
	        .environment = hook->environment.strings ? hook->environment.strings : (const char **)environ,
	        .folder = container->record.bundle,
	        .input = bytes_of_string(state),
	        .timeout_s = hook->timeout_s,
	        .watched = kind <= HOOK_CREATE_CONTAINER ? container->record.stand_in.id : 0,
	        .context = &(struct hook_run){container, hook},
	};
	if (kind == HOOK_CREATE_CONTAINER)
		program.prepare = namespaces_join;
	if (kind == HOOK_START_CONTAINER)
		program.prepare = hook_run_inside;
	return program_run(&program);
}

static int hooks_run(struct container *container, enum hook_kind kind, bool goes_on)
{
	static const enum container_status statuses[HOOK_KIND_COUNT] = {
	        STATUS_CREATING, STATUS_CREATING, STATUS_CREATING,
	        STATUS_CREATED,  STATUS_RUNNING,  STATUS_STOPPED,
	};
	struct hook_list hooks[HOOK_KIND_COUNT];
	TRY(container_load_spec(container));
	TRY(spec_read_hooks(&container->spec_document, hooks));
	if (hooks[kind].count == 0)
		return 0;

	OWNED(json_object) *state = output_new_object();
	TRY(container_describe(container, statuses[kind], state));
	for (uint32_t i = 0; i < hooks[kind].count; i++)
		if (hook_run(container, kind, &hooks[kind].items[i], output_text(state, false)) < 0 &&
		    !goes_on)
			return -ECHILD;
	return 0;
}

int lifecycle_run_hooks(struct container *container, enum hook_kind kind)
{
	if (kind < HOOK_POSTSTART)
		return hooks_run(container, kind, false);
	const bool was_lenient = report_set_lenient(true);
	IGNORE(hooks_run(container, kind, true));
	report_set_lenient(was_lenient);
	return 0;
}
