/* `sentry run`: turns its options into the description of a sandbox, and runs that. */
#pragma once

/* Takes the words after the subcommand, and returns the exit status. */
int run_main(char **arguments);
