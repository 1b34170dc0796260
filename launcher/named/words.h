/* The command lines of the subcommands that act on a running sandbox. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "launcher/string_pool.h"

#define WORDS_MAX_VARIABLES 1024

/* What a subcommand takes besides --json. */
enum words_accept {
	ACCEPT_NAME = 1 << 0,
	ACCEPT_COMMAND = 1 << 1, /* with --env, --workdir and --timeout */
	ACCEPT_GRACE = 1 << 2,
};

/* Strings point into the command line. */
struct words {
	bool wants_help;
	bool as_json;
	const char *name;
	char **command;                                 /* ends with a NULL */
	const char *variables[WORDS_MAX_VARIABLES + 1]; /* the same */
	uint32_t variable_count;
	const char *folder;
	uint64_t timeout_ns;
	uint64_t grace_ns;
};

/*
 * Leaves in `out` the defaults of what is not given. Options may stand before or after the name. Explains a
 * failure on stderr.
 */
MUST_CHECK int words_read(const char *subcommand, unsigned accepted, char **words, struct words *out);

/*
 * Removes a flag from the words, and returns whether it was there. No option's value starts with two dashes.
 */
bool words_take_flag(char **words, const char *flag);
