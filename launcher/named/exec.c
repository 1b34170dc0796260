/* `sentry exec`. */
#include <stdio.h>
#include <unistd.h>

#include "launcher/named/capture.h"
#include "launcher/named/subcommands.h"
#include "launcher/named/words.h"
#include "launcher/refuse.h"
#include "launcher/stdio/streams.h"
#include "launcher/usage.h"

/* Returns the exit status. */
static int command_run_as_json(const struct entry *entry, const struct named_command *command)
{
	OWNED(capture) *capture = NULL;
	const int error = capture_start(entry, command, STDIN_FILENO, &capture);
	if (error < 0)
		return REFUSE("cannot capture the command's output: %s", error_text(error));
	struct pollfd watches[CAPTURE_SOURCE_COUNT];
	do {
		capture_watch(capture, watches);
		IGNORE(poll(watches, CAPTURE_SOURCE_COUNT, -1));
	} while (!capture_serve(capture, watches));

	OWNED(text) json = {0};
	capture_append_json(capture, &json);
	if (text_status(&json) < 0)
		return REFUSE("out of memory");
	puts(text_string(&json));
	return capture->result.status;
}

int named_exec_main(char **words)
{
	/* The terminal is the caller's of this command, and not of the one that started the sandbox. */
	static struct words given = {.variables = {"TERM"}, .variable_count = 1};
	if (words_read("exec", ACCEPT_NAME | ACCEPT_COMMAND, words, &given) < 0)
		return EXIT_OWN_FAILURE;
	if (given.wants_help)
		return usage_print();
	if (given.as_json)
		streams_fill_closed();

	OWNED(entry) entry = ENTRY_EMPTY;
	if (entry_find(&entry, given.name) < 0)
		return EXIT_OWN_FAILURE;
	const struct named_command command = {.arguments = (const char *const *)given.command,
	                                      .is_from_owner = true,
	                                      .variables = given.variables,
	                                      .folder = given.folder,
	                                      .timeout_ns = given.timeout_ns};
	const int status = given.as_json ? command_run_as_json(&entry, &command)
	                                 : named_command_run(&entry, &command).status;
	return status < 0 ? EXIT_OWN_FAILURE : status;
}
