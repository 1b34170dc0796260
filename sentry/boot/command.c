#include "sentry/boot/command.h"

#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "sentry/boot/command_search.h"
#include "sentry/boot/container_setup.h"
#include "sentry/boot/file_action.h"
#include "sentry/boot/identity.h"
#include "sentry/kernel/exec.h"
#include "sentry/security/seccomp.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/file.h"

#define SHELL "/bin/sh"
#define HOME_PREFIX "HOME="
/* How much of a file is searched for a NUL, which tells a binary from a script. */
#define SCRIPT_PROBE_BYTES 80

/* `OWNED(command) command = {0};` */
struct command {
	struct string_list arguments;
	struct string_list environment;
	/* Only if HOME has been added. */
	struct text home;
	const char **own_environment;
};

static void command_cleanup(struct command *command)
{
	text_cleanup(&command->home);
	memory_free(command->own_environment);
}

static int home_add(struct task *task, user_id user, struct command *command)
{
	const struct string_list given = command->environment;
	for (uint32_t i = 0; i < given.count; i++)
		if (strncmp(given.strings[i], HOME_PREFIX, strlen(HOME_PREFIX)) == 0)
			return 0;

	home_variable_find(task, user, &command->home);
	TRY(text_status(&command->home));
	command->own_environment = memory_array(given.count + 2, sizeof *given.strings);
	if (!command->own_environment)
		return -ENOMEM;
	memcpy(command->own_environment, given.strings, given.count * sizeof *given.strings);
	command->own_environment[given.count] = text_string(&command->home);
	command->environment = (struct string_list){command->own_environment, given.count + 1};
	return 0;
}

static int working_folder_enter(struct task *task, const char *name)
{
	OWNED(path) folder = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW | WALK_DIRECTORY, &folder));
	return path_change_directory(task, &folder);
}

static bool is_text_file(struct task *task, const char *path)
{
	OWNED(file) *file = NULL;
	if (path_open(task, LX_AT_FDCWD, path, LX_O_RDONLY, 0, &file) < 0)
		return false;
	char start[SCRIPT_PROBE_BYTES];
	const long length = file_read_at(task, file, start, sizeof start, 0);
	return length >= 0 && !memchr(start, '\0', length);
}

/* As a shell does, and an engine does not, runs a script without a "#!" line by a shell. */
static int candidate_execute(struct task *task, const char *path, const struct command *command)
{
	const struct string_list given = command->arguments;
	const int error = task_execute(task, path, given.strings, command->environment.strings);
	if (error != -ENOEXEC || task->process->container->is_from_engine || !is_text_file(task, path))
		return error;

	SCOPED const char **arguments = memory_array(given.count + 2, sizeof *arguments);
	if (!arguments)
		return -ENOMEM;
	memcpy(arguments + 1, given.strings, given.count * sizeof *arguments);
	arguments[0] = SHELL;
	arguments[1] = path;
	return task_execute(task, SHELL, arguments, command->environment.strings);
}

static int candidate_probe(struct task *task, const char *path, UNUSED const struct command *command)
{
	OWNED(file) *file = NULL;
	return path_open_executable(task, LX_AT_FDCWD, path, WALK_FOLLOW, &file);
}

static int candidate_find(struct task *task, const char *name)
{
	OWNED(path) path = {0};
	return path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW, &path);
}

/* The name may well be there, so a later one must not run in its place. */
static bool is_shortage(int error)
{
	return error == -ENOMEM || error == -EMFILE || error == -ENFILE;
}

static int command_search(struct attachment *attachment, struct task *task, const struct command *command,
                          int (*attempt)(struct task *task, const char *path, const struct command *command))
{
	int refusal = 0;
	struct command_search search;
	command_search_start(&search, command->arguments.strings[0], command->environment);
	while (command_search_next(&search)) {
		const int error = candidate_find(task, search.path);
		if (error < 0 && !is_shortage(error))
			continue;
		refusal = error < 0 ? error : attempt(task, search.path, command);
		if (refusal == 0)
			return 0;
		if (refusal != -EACCES)
			break;
	}
	return attachment_step(attachment, refusal ? CONTROL_COMMAND_FAILED : CONTROL_COMMAND_MISSING, 0,
	                       refusal ? refusal : -ENOENT);
}

/* Streams are opened before a limit on descriptors can stand in their way. */
static int task_prepare(struct attachment *attachment, struct task *task)
{
	const struct process_description *process = &attachment->description->process;
	TRY(attachment_step(attachment, CONTROL_USER_FAILED, 0, identity_assume(task, process)));
	TRY(attachment_step(attachment, CONTROL_FOLDER_FAILED, 0,
	                    working_folder_enter(task, process->working_folder)));
	if (process->arguments.count == 0)
		return 0;

	TRY(host_streams_open(&attachment->streams, task));
	if (attachment->streams.terminal)
		tty_attach(attachment->streams.terminal, task);
	TRY(attributes_assume(task, process));
	if (process->seccomp_program.length > 0)
		TRY(attachment_step(attachment, CONTROL_SECCOMP_FAILED, 0,
		                    seccomp_impose(task, process->seccomp_program)));
	return 0;
}

/* The caller's limit on file sizes is for the command, and not for the files written on its behalf. */
static int container_build_unlimited(struct attachment *attachment, struct task *task)
{
	struct lx_rlimit *limit = &task->process->attributes.limits[LX_RLIMIT_FSIZE];
	const struct lx_rlimit inherited = *limit;
	*limit = (struct lx_rlimit){UINT64_MAX, UINT64_MAX};
	const int result = container_build(attachment, task);
	*limit = inherited;
	return result;
}

static int start_await(struct attachment *attachment, struct task *task)
{
	struct container *container = attachment->container;
	container->awaits_start = true;
	attachment_announce_ready(attachment);
	while (container->awaits_start)
		TRY(wait_on_killable(task, &container->changes, WAIT_ANY_EVENT, DEADLINE_NEVER));
	return 0;
}

static int command_launch(struct attachment *attachment, struct task *task)
{
	const struct process_description *process = &attachment->description->process;
	OWNED(command) command = {.arguments = process->arguments, .environment = process->environment};
	if (attachment->owns_container)
		TRY(container_build_unlimited(attachment, task));
	if (process->finds_home)
		TRY(home_add(task, process->user_id, &command));
	TRY(task_prepare(attachment, task));
	if (process->arguments.count == 0)
		return 0;
	if (process->action != ACTION_EXECUTE)
		return attachment_step(attachment, CONTROL_COMMAND_FAILED, 0, file_action_run(task, process));

	if (process->awaits_start) {
		TRY(command_search(attachment, task, &command, candidate_probe));
		TRY(start_await(attachment, task));
	}
	TRY(command_search(attachment, task, &command, candidate_execute));
	if (process->awaits_start)
		container_announce_change(attachment->container);
	else
		attachment_announce_ready(attachment);
	return 0;
}

int command_start(struct task *task, void *argument)
{
	struct attachment *attachment = argument;
	const int error =
	        attachment_step(attachment, CONTROL_PROCESS_FAILED, 0, command_launch(attachment, task));
	if (attachment->owns_container)
		attachment->container->start_error = error;
	return error < 0 ? EXIT_OWN_FAILURE : 0;
}

void command_signal(struct process *process, int number)
{
	const enum signal_effect effect = signal_effect_on(process, number);
	const bool has_program = process->has_executed || !process->is_command;
	if (!has_program && (effect == EFFECT_TERMINATE || effect == EFFECT_DUMP_CORE))
		process_kill(process, number);
	else
		signal_process(process, number);
}
