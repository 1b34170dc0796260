/* The subcommands of `sentry`. --help, the manual and the completion are made from this table. */
#pragma once

#include "launcher/actions/shield.h"

struct subcommand {
	const char *name;
	const char *synopsis; /* what follows the name; "[OPTIONS]" stands for the options of a sandbox */
	const char *summary;  /* in lower case, with no full stop */
	/* Takes the words after the name, and returns the exit status. */
	int (*main)(char **words);
	enum output_kind output;
};

/* Ends with a NULL name. */
extern const struct subcommand subcommands[];
