/* Looking a command up as a shell does: the paths to try, in order. */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>

#include "sentry/boot/description.h"

#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

struct command_search {
	const char *command;
	const char *folders; /* what is left of PATH; NULL at the end */
	char path[PATH_MAX];
};

/* Searches the PATH of `environment`. A command with a slash in it is its own only candidate. */
void command_search_start(struct command_search *search, const char *command, struct string_list environment);
/* Puts the next candidate in `path`. False if there is none. */
bool command_search_next(struct command_search *search);
