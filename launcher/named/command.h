/*
 * Running one command in a named sandbox, with the user, folder and environment that the sandbox was given.
 */
#pragma once

#include "launcher/named/registry.h"
#include "sentry/boot/process_description.h"

struct named_command {
	const char *const *arguments; /* ends with a NULL */
	/* Only then are secrets' values kept out of it: to anyone else that would confirm a guess at one. */
	bool is_from_owner;
	enum process_action action;
	uint64_t file_offset; /* these two are for ACTION_READ_FILE */
	uint64_t file_length;
	/* NAME=VALUE, or NAME for the caller's. It ends with a NULL, or is NULL. */
	const char *const *variables;
	const char *folder;  /* relative to the sandbox's; may be NULL */
	uint64_t timeout_ns; /* 0 for none */
};

struct command_result {
	int status; /* to exit with */
	bool has_timed_out;
};

/*
 * Gives it this process's stdio and signals. Explains a failure on stderr, and shows the sandbox's notices
 * there.
 */
struct command_result named_command_run(const struct entry *entry, const struct named_command *command);

/* Explains why a sandbox cannot be reached, given an error of launcher/client.h. Returns a negative errno. */
MUST_CHECK int unreachable_explain(const struct entry *entry, int error);
