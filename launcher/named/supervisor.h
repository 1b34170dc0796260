/* Starting the detached process that runs a named sandbox. */
#pragma once

#include "launcher/options/draft.h"

/*
 * Returns once the sandbox takes commands. `words` are its options. That of FRONT_END_MCP ends when the
 * caller does. Returns the supervisor's id, or 0 if the words only ask for help. Explains a failure on
 * stderr.
 */
MUST_CHECK int supervisor_start(const char *name, enum front_end front_end, char **words);
