#include <stdlib.h>
#include <string.h>

#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/lifecycle/lifecycle.h"
#include "runsc-compat/spec/labels.h"
#include "runsc-compat/stand_in/foreground.h"

struct exec_flags {
	const char *process_file, *console_socket, *pid_file;
	const char *folder, *user, *apparmor_profile, *selinux_label, *cgroup;
	bool has_terminal, is_detached, no_new_privs, ignores_pause;
	uint32_t extra_descriptors;
	struct flag_list variables, groups, capabilities;
};

static int flags_take(struct invocation *invocation, struct exec_flags *given, struct container *container)
{
	const struct flag flags[] = {
	        {"process", FLAG_TEXT, &given->process_file, "a JSON file that describes the process", 'p'},
	        {"console-socket", FLAG_TEXT, &given->console_socket, "the socket that gets the terminal", 0},
	        {"pid-file", FLAG_TEXT, &given->pid_file, "the file that gets the host process's id", 0},
	        {"detach", FLAG_SWITCH, &given->is_detached, "return once it has started", 'd'},
	        {"tty", FLAG_SWITCH, &given->has_terminal, "give it a terminal", 't'},
	        {"cwd", FLAG_TEXT, &given->folder, "its working folder", 0},
	        {"env", FLAG_LIST, &given->variables, "set NAME=VALUE", 'e'},
	        {"user", FLAG_TEXT, &given->user, "UID[:GID]", 'u'},
	        {"additional-gids", FLAG_LIST, &given->groups, "add a supplementary group", 'g'},
	        {"cap", FLAG_LIST, &given->capabilities, "add a capability", 'c'},
	        {"no-new-privs", FLAG_SWITCH, &given->no_new_privs, "let no exec raise its privileges", 0},
	        {"preserve-fds", FLAG_COUNT, &given->extra_descriptors,
	         "pass this many descriptors from 3 on", 0},
	        {"apparmor", FLAG_TEXT, &given->apparmor_profile, NULL, 0},
	        {"process-label", FLAG_TEXT, &given->selinux_label, NULL, 0},
	        {"cgroup", FLAG_TEXT, &given->cgroup, NULL, 0},
	        {"ignore-paused", FLAG_SWITCH, &given->ignores_pause, NULL, 0},
	        {0},
	};
	TRY(invocation_parse(invocation, flags));
	report_set_context("exec failed: ");
	if (given->cgroup && strcmp(given->cgroup, "/") != 0)
		return REFUSE("--cgroup is not supported: a container has one cgroup");
	container->id = invocation->words[0];
	return container_open(container);
}

static int id_parse(const char *flag, const char *text, uint32_t *out)
{
	int64_t number;
	if (number_parse(text, 0, UINT32_MAX - 1, &number) < 0)
		return REFUSE("--%s: \"%s\" is not a numeric id", flag, text);
	*out = number;
	return 0;
}

static int user_override(const struct exec_flags *given, struct document *document,
                         struct process_description *process)
{
	if (given->user) {
		const int length = strcspn(given->user, ":");
		TRY(id_parse("user", string_pool_printf(&document->strings, "%.*s", length, given->user),
		             &process->user_id));
		if (given->user[length])
			TRY(id_parse("user", given->user + length + 1, &process->group_id));
	}
	uint32_t *groups =
	        document_array(document, process->group_count + given->groups.count, sizeof *groups);
	if (!groups)
		return REFUSE("out of memory");
	for (uint32_t i = 0; i < process->group_count; i++)
		groups[i] = process->groups[i];
	process->groups = groups;
	for (uint32_t i = 0; i < given->groups.count; i++)
		TRY(id_parse("additional-gids", given->groups.values[i], &groups[process->group_count++]));
	return 0;
}

static int capabilities_add(const struct flag_list *names, struct capability_description *sets)
{
	for (uint32_t i = 0; i < names->count; i++) {
		const int number = capability_find(names->values[i]);
		if (number < 0)
			return REFUSE("--cap: \"%s\" is not a capability", names->values[i]);
		sets->bounding |= 1ULL << number;
		sets->effective |= 1ULL << number;
		sets->permitted |= 1ULL << number;
		sets->ambient |= sets->inheritable & 1ULL << number;
	}
	return 0;
}

static int command_override(const struct exec_flags *given, char **command, struct document *document,
                            struct process_description *process)
{
	command += command[0] && strcmp(command[0], "--") == 0;
	process->arguments = (struct string_list){(const char **)command, 0};
	while (command[process->arguments.count])
		process->arguments.count++;
	if (process->arguments.count == 0)
		return REFUSE("args must not be empty: give a command, or --process");
	if (given->folder && given->folder[0] != '/')
		return REFUSE("--cwd must be an absolute path");
	if (given->folder)
		process->working_folder = given->folder;

	for (uint32_t i = 0; i < given->variables.count; i++)
		if (!variable_is_valid(given->variables.values[i]))
			return REFUSE("--env: expected NAME=VALUE");
	const struct string_list more = {(const char **)given->variables.values, given->variables.count};
	return environment_merge(document, &process->environment, more);
}

/* The container's own process, with what the flags change. */
static int process_from_flags(const struct exec_flags *given, char **command, struct document *document,
                              struct process_spec *process)
{
	struct document flags = {.name = "the command line"};
	const struct field place = field_top(&flags);
	TRY(apparmor_profile_check(&place, given->apparmor_profile ? given->apparmor_profile : ""));
	TRY(selinux_label_check(&place, given->selinux_label ? given->selinux_label : ""));
	TRY(command_override(given, command, document, &process->description));
	TRY(user_override(given, document, &process->description));
	TRY(capabilities_add(&given->capabilities, &process->description.capabilities));
	process->description.no_new_privs |= given->no_new_privs;
	process->has_terminal = given->has_terminal;
	return 0;
}

/* Capabilities and limits that the file leaves out are those of the container's own process. */
static int process_from_file(const char *path, struct document *document, struct process_spec *process)
{
	const struct process_description first = process->description;
	TRY(document_load(document, path));
	const struct field top = field_top(document);
	TRY(process_spec_read(&top, process));

	struct process_description *own = &process->description;
	own->seccomp_program = first.seccomp_program;
	if (!member_is_set(&top, "noNewPrivileges"))
		own->no_new_privs = first.no_new_privs;
	if (!own->capabilities.are_given)
		own->capabilities = first.capabilities;
	if (!process->oom_score_is_given)
		own->oom_score_adjustment = first.oom_score_adjustment;
	for (int resource = 0; resource < HOST_RESOURCE_LIMIT_COUNT; resource++)
		if (!(own->given_resource_limits & 1U << resource))
			own->resource_limits[resource] = first.resource_limits[resource];
	own->given_resource_limits |= first.given_resource_limits;
	return 0;
}

static int status_check(struct container *container, bool ignores_pause)
{
	const enum container_status status = container_status(container);
	if (status == STATUS_CREATED || status == STATUS_RUNNING)
		return 0;
	return REFUSE("cannot exec in a %s container%s", container_status_name(status),
	              status == STATUS_PAUSED && ignores_pause ? ": --ignore-paused is not supported" : "");
}

static int process_launch(const struct exec_flags *given, struct container *container,
                          const struct process_spec *process)
{
	struct description description = {.container = {.id = container->id},
	                                  .process = process->description};
	description.process.extra_stream_count = given->extra_descriptors;
	const struct stand_in_plan plan = {.container = container,
	                                   .description = &description,
	                                   .process = process,
	                                   .joins_cgroup = true,
	                                   .console_socket = given->console_socket};
	OWNED(stand_in_child) stand_in = stand_in_child_none();
	TRY(stand_in_fork(&stand_in, &plan));
	OWNED(host_fd) signals = {given->is_detached ? -1 : TRY(foreground_capture())};
	int error = stand_in_boot(&stand_in, &plan);
	if (error == 0)
		error = stand_in_release(&stand_in, given->pid_file);
	if (error < 0)
		stand_in_abandon(&stand_in);
	return error < 0 || given->is_detached ? error : foreground_wait(&stand_in, signals.number);
}

static int exec_run(struct invocation *invocation)
{
	struct exec_flags given = {0};
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(flags_take(invocation, &given, &container));
	TRY(stand_in_check_descriptors(given.extra_descriptors));
	TRY(status_check(&container, given.ignores_pause));

	OWNED(document) document = {0};
	struct process_spec process;
	TRY(lifecycle_read_process(&container, &process));
	TRY(given.process_file ? process_from_file(given.process_file, &document, &process)
	                       : process_from_flags(&given, invocation->words + 1, &document, &process));
	TRY(stand_in_check_console(&process, given.console_socket, given.is_detached));
	return process_launch(&given, &container, &process);
}

int exec_command(struct invocation *invocation)
{
	const int result = exec_run(invocation);
	return result < 0 && result != FLAGS_HELP ? EXIT_EXEC_FAILURE : result;
}
