/* sentry-runsc: an OCI runtime with the command line of runc and runsc. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/spec/spec.h"

#define EXIT_UNKNOWN_COMMAND 3

static int unsupported_command(struct invocation *invocation)
{
	return REFUSE("%s is not supported by " RUNTIME_NAME, invocation->command->name);
}

static const struct command commands[] = {
        {"create", "ID", "Make a container from a bundle.", create_command, 1, 1},
        {"start", "ID", "Start a container that has been made.", start_command, 1, 1},
        {"run", "ID", "Make a container, start it, wait for it and delete it.", run_command, 1, 1},
        {"state", "ID", "Print a container's state.", state_command, 1, 1},
        {"kill", "ID [SIGNAL]", "Send a signal, by default SIGTERM.", kill_command, 1, 2},
        {"delete", "ID", "Remove all that is left of a container.", delete_command, 1, 1},
        {"list", "", "List the containers.", list_command, 0, 0},
        {"ps", "ID", "List a container's processes.", ps_command, 1, OPERANDS_ANY},
        {"exec", "ID [COMMAND...]", "Run another process in a container.", exec_command, 1, OPERANDS_ANY},
        {"pause", "ID", "Suspend a container.", pause_command, 1, 1},
        {"resume", "ID", "Let it go on.", resume_command, 1, 1},
        {"update", "ID", "Change a container's resources.", update_command, 1, 1},
        {"events", "ID", "Print statistics and OOM kills.", events_command, 1, 1},
        {"wait", "ID", "Wait for a container to end, and print its exit status.", wait_command, 1, 1},
        {"do", "COMMAND...", "Run a command in a throw-away copy of the host's root.", do_command, 1,
         OPERANDS_ANY},
        {"spec", "[COMMAND...]", "Write a config.json.", spec_command, 0, OPERANDS_ANY},
        {"features", "", "Print what is supported.", features_command, 0, 0},
        {.name = "checkpoint", .run = unsupported_command},
        {.name = "restore", .run = unsupported_command},
        {0},
};

static int help_print(void)
{
	puts("usage: " RUNTIME_NAME " [GLOBAL FLAGS] COMMAND [FLAGS] [ARGUMENTS]\n\n"
	     "An OCI runtime that runs each container on the Sentry. COMMAND --help lists its flags.\n");
	for (const struct command *command = commands; command->summary; command++)
		printf("  %-10s %s\n", command->name, command->summary);
	puts("\nGlobal flags:");
	runtime_print_help();
	return output_flush();
}

static int command_dispatch(struct runtime *runtime, char **words)
{
	char *help_words[] = {"--help", NULL};
	const bool is_help = strcmp(words[0], "help") == 0;
	if (is_help && !words[1])
		return help_print();
	for (const struct command *command = commands; command->name; command++)
		if (strcmp(command->name, words[is_help]) == 0)
			return command->run(
			        &(struct invocation){runtime, command, is_help ? help_words : words + 1});
	log_line("unknown command \"%s\"; see " RUNTIME_NAME " --help", words[is_help]);
	return EXIT_UNKNOWN_COMMAND;
}

static int runtime_run(struct runtime *runtime, char **words)
{
	const int taken = runtime_parse(runtime, words);
	if (taken == FLAGS_HELP)
		return help_print();
	words += TRY(taken);
	if (runtime->shows_version) {
		puts(RUNTIME_NAME " version " SENTRY_VERSION "\nspec: " SPEC_VERSION);
		return output_flush();
	}
	return words[0] ? command_dispatch(runtime, words) : help_print();
}

int main(int count, char **words)
{
	/* Otherwise a file of the runtime's would become a container's stdio. */
	for (int number = 0; number < STDIO_COUNT; number++)
		if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number)
			return EXIT_FAILURE;
	signal(SIGCHLD, SIG_DFL);
	report_init();

	OWNED(runtime) runtime = {0};
	const int result = runtime_run(&runtime, words + (count > 0));
	return result == FLAGS_HELP ? EXIT_SUCCESS : result < 0 ? EXIT_FAILURE : result;
}
