/* `sentry mcp`: starts a sandbox, serves it to one client, and ends it. */
#pragma once

/* Takes the words after the subcommand, and returns the exit status. */
int mcp_main(char **words);
