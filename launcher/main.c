/* The `sentry` command: picks the subcommand. */
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "launcher/run/run.h"
#include "launcher/syscall_list.h"
#include "launcher/usage.h"

static int subcommand_run(const char *name, char **arguments)
{
	if (strcmp(name, "run") == 0)
		return run_main(arguments);
	if (strcmp(name, "syscalls") == 0)
		return syscall_list_main(arguments);
	if (usage_is_asked_for(name) || strcmp(name, "help") == 0)
		return usage_print();
	if (strcmp(name, "--version") == 0) {
		puts("sentry version " SENTRY_VERSION);
		return 0;
	}

	if (name[0] == '-')
		log_line("unknown option %s; the options of a sandbox go after 'run' (see 'sentry --help')",
		         name);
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
	return status;
}
