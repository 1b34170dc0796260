/* From the words after a subcommand to the finished description of a sandbox, through flags and policy. */
#pragma once

#include "launcher/options/draft.h"
#include "launcher/options/uses.h"

#define REQUEST_MAX_GROUPS 16

/* `OWNED(request) request = {.front_end = FRONT_END_START, .sandbox_name = name};` */
struct request {
	enum front_end front_end;
	const char *sandbox_name;

	bool wants_help; /* --help was given, and nothing else is filled in; call usage_print */
	struct description description;
	struct draft draft;
	struct option_uses uses; /* those that count, in the order that they were applied */
	bool policy_is_trusted;

	struct string_pool pool;
	void *settings[REQUEST_MAX_GROUPS];
};

/*
 * `words` ends with a NULL. `run` needs a command after the options, `start` may have one, and the others
 * take none; without one the description has no arguments. The request must not move afterwards. Explains a
 * failure on stderr.
 */
MUST_CHECK int request_read(struct request *request, char **words);
void request_cleanup(struct request *request);
