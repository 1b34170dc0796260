/* The `sentry` command: picks the subcommand. */
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "launcher/options/spelling.h"
#include "launcher/subcommands.h"
#include "launcher/usage.h"

static int subcommand_run(const char *name, char **arguments)
{
	struct spelling spelling = {.typed = name};
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
		if (strcmp(name, subcommand->name) == 0)
			return shield_raise(subcommand->output) < 0 ? EXIT_OWN_FAILURE
			                                            : subcommand->main(arguments);
		spelling_consider(&spelling, subcommand->name);
	}
	if (usage_is_asked_for(name) || strcmp(name, "help") == 0)
		return usage_print();
	if (strcmp(name, "--version") == 0) {
		puts("sentry version " SENTRY_VERSION);
		return 0;
	}

	if (name[0] == '-')
		log_line("unknown option %s; the options of a sandbox go after 'run' (see 'sentry --help')",
		         name);
	else if (spelling_is_close(&spelling))
		log_line("unknown subcommand '%s'; did you mean '%s'? To run it in a sandbox, use 'sentry "
		         "run %s'",
		         name, spelling.nearest, name);
	else
		log_line("unknown subcommand '%s'; to run it in a sandbox, use 'sentry run %s'", name, name);
	return EXIT_OWN_FAILURE;
}

int main(int count, char **arguments)
{
	if (count < 2)
		log_fatal("no subcommand given; use 'sentry run COMMAND', or see 'sentry --help'");

	const int status = subcommand_run(arguments[1], arguments + 2);
	if (fflush(stdout) != 0 || ferror(stdout))
		log_fatal("cannot write to stdout: %s", error_text(-errno));
	return shield_lower() < 0 ? EXIT_OWN_FAILURE : status;
}
