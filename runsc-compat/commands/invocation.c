#include <stdio.h>
#include <string.h>

#include "launcher/client.h"
#include "launcher/refuse.h"
#include "runsc-compat/commands/commands.h"

static void help_print(const struct command *command, const struct flag *flags)
{
	printf("usage: " RUNTIME_NAME " [GLOBAL FLAGS] %s %s%s\n\n%s\n%s", command->name,
	       flags->name ? "[FLAGS] " : "", command->operands, command->summary, flags->name ? "\n" : "");
	flags_print_help(flags);
}

int invocation_parse(struct invocation *invocation, const struct flag *flags)
{
	static const struct flag no_flags[] = {{0}};
	const struct command *command = invocation->command;
	char **words = invocation->words;
	unsigned count = 0;
	flags = flags ? flags : no_flags;
	for (char **next = words; *next;) {
		const bool takes_flags = count == 0 || command->most_operands != OPERANDS_ANY;
		const int taken = takes_flags ? flags_parse(flags, next, NULL) : 0;
		if (taken == FLAGS_HELP)
			help_print(command, flags);
		next += TRY(taken);
		if (*next)
			words[count++] = *next++;
	}
	words[count] = NULL;
	if (count < command->fewest_operands || count > command->most_operands)
		return REFUSE("wrong number of arguments; usage: " RUNTIME_NAME " %s %s", command->name,
		              command->operands);
	return 0;
}

int invocation_open(struct invocation *invocation, const struct flag *flags, struct container *container)
{
	TRY(invocation_parse(invocation, flags));
	container->id = invocation->words[0];
	return container_open(container);
}

int format_parse(const char *format)
{
	if (strcmp(format, "table") != 0 && strcmp(format, "json") != 0)
		return REFUSE("invalid format option \"%s\"; use table or json", format);
	return strcmp(format, "json") == 0;
}

int request_refuse(int error)
{
	return error == -ESRCH ? REFUSE("container not running")
	                       : REFUSE("the request to the sandbox failed: %s", client_error_text(error));
}
