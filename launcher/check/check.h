/* `sentry check`: what this host offers and, given options or a policy, what they would allow. */
#pragma once

/* Takes the words after the subcommand, and returns the exit status: 1 if no sandbox can run here. */
int check_main(char **words);
