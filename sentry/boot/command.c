#include "sentry/boot/command.h"

#include <string.h>

#include "base/memory.h"
#include "sentry/boot/command_search.h"
#include "sentry/boot/launcher_link.h"
#include "sentry/fs/host/stdio.h"
#include "sentry/kernel/exec.h"
#include "sentry/kernel/init.h"
#include "sentry/vfs/fd_table.h"

#define SHELL "/bin/sh"
/* How much of a file is searched for a NUL, which tells a binary from a script. */
#define SCRIPT_PROBE_BYTES 80

struct command {
	const struct description *description;
	struct tty *terminal;
};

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

/* As a shell does, runs a script without a "#!" line by a shell. */
static int candidate_execute(struct task *task, const char *path, const struct description *description)
{
	const struct string_list given = description->process.arguments;
	const int error = task_execute(task, path, given.strings, description->process.environment.strings);
	if (error != -ENOEXEC || !is_text_file(task, path))
		return error;

	SCOPED const char **arguments = memory_array(given.count + 2, sizeof *arguments);
	if (!arguments)
		return -ENOMEM;
	memcpy(arguments + 1, given.strings, given.count * sizeof *arguments);
	arguments[0] = SHELL;
	arguments[1] = path;
	return task_execute(task, SHELL, arguments, description->process.environment.strings);
}

static int candidate_find(struct task *task, const char *name)
{
	OWNED(path) path = {0};
	return path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW, &path);
}

static int command_execute(struct task *task, void *argument)
{
	const struct command *command = argument;
	const struct description *description = command->description;
	if (command->terminal)
		tty_attach(command->terminal, task);

	int refusal = 0;
	struct command_search search;
	command_search_start(&search, description->process.arguments.strings[0],
	                     description->process.environment);
	while (command_search_next(&search)) {
		if (candidate_find(task, search.path) < 0)
			continue;
		refusal = candidate_execute(task, search.path, description);
		if (refusal == 0)
			return 0;
		if (refusal != -EACCES)
			break;
	}
	launcher_link_fail(refusal ? CONTROL_COMMAND_FAILED : CONTROL_COMMAND_MISSING, 0,
	                   refusal ? refusal : -ENOENT);
}

int command_start(struct task *init, const struct description *description)
{
	const int error = working_folder_enter(init, description->process.working_folder);
	if (error < 0)
		launcher_link_fail(CONTROL_FOLDER_FAILED, 0, error);

	/* The command's own fiber reads it, after this function has returned. */
	static struct command command;
	command.description = description;
	TRY(host_stdio_open(init, description->process.streams, &command.terminal));

	OWNED(process) *process = NULL;
	TRY(init_spawn(command_execute, &command, &process));
	for (int fd = 0; fd < STDIO_COUNT; fd++)
		IGNORE(fd_close(init->fds, fd));
	return launcher_link_start(process, command.terminal);
}
