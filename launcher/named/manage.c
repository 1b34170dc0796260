/* `sentry start`, `list`, `pause`, `resume` and `stop`. */
#include <stdio.h>
#include <string.h>

#include "launcher/client.h"
#include "launcher/named/command.h"
#include "launcher/named/status.h"
#include "launcher/named/stop.h"
#include "launcher/named/subcommands.h"
#include "launcher/named/supervisor.h"
#include "launcher/named/words.h"
#include "launcher/refuse.h"
#include "launcher/usage.h"

struct listing {
	bool as_json;
	size_t count;
	struct text text;
};

static int exit_status_of(int error)
{
	return error < 0 ? EXIT_OWN_FAILURE : 0;
}

static int text_print(const struct text *text)
{
	if (text_status(text) < 0)
		return REFUSE("out of memory");
	fputs(text_string(text), stdout);
	return 0;
}

static int status_print_json(const struct entry *entry, struct sandbox_status status)
{
	OWNED(text) json = {0};
	status_append_json(entry, status, &json);
	text_printf(&json, "\n");
	return text_print(&json);
}

static int start_report(const char *name, bool as_json)
{
	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_find(&entry, name));
	if (as_json)
		return status_print_json(&entry, status_ask(&entry));
	const char *stage = entry.record.stage;
	if (stage)
		log_line("'%s' is running, and its writes are staged; see 'sentry diff %s'", name, stage);
	return 0;
}

int named_start_main(char **words)
{
	const bool as_json = words_take_flag(words, "--json");
	if (words[0] && usage_is_asked_for(words[0]))
		return usage_print();
	if (!words[0] || words[0][0] == '-')
		return exit_status_of(
		        REFUSE("the sandbox's name comes first; use 'sentry start NAME [OPTIONS]'"));

	const int supervisor = supervisor_start(words[0], FRONT_END_START, words + 1);
	if (supervisor == 0)
		return usage_print();
	return exit_status_of(supervisor < 0 ? supervisor : start_report(words[0], as_json));
}

static int listing_add(const char *name, void *context)
{
	struct listing *listing = context;
	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_locate(&entry, name));
	const int error = entry_open(&entry);
	if (error < 0)
		return error == -ENOENT ? 0 : error;

	if (listing->as_json && listing->count++ > 0)
		text_printf(&listing->text, ",");
	(listing->as_json ? status_append_json : status_append_row)(&entry, status_ask(&entry),
	                                                            &listing->text);
	return 0;
}

/* One that cannot be read does not hide the others. */
static int list_print(const struct words *words)
{
	struct listing listing = {.as_json = words->as_json};
	if (listing.as_json)
		text_printf(&listing.text, "[");
	else
		status_append_heading(&listing.text);
	const int error = registry_visit(listing_add, &listing);
	if (listing.as_json)
		text_printf(&listing.text, "]\n");

	OWNED(text) text = listing.text;
	TRY(text_print(&text));
	return error;
}

static int pause_request(const struct words *words, enum request_kind kind)
{
	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_find(&entry, words->name));
	const int error = sandbox_request(entry.socket_path, &(struct container_request){.kind = kind}, NULL);
	if (error < 0 && error != -EALREADY)
		return unreachable_explain(&entry, error == -ENOENT ? -ECONNREFUSED : error);
	return words->as_json ? status_print_json(&entry, status_ask(&entry)) : 0;
}

static int sandbox_pause(const struct words *words)
{
	return pause_request(words, REQUEST_PAUSE);
}

static int sandbox_resume(const struct words *words)
{
	return pause_request(words, REQUEST_RESUME);
}

static int sandbox_end(const struct words *words)
{
	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_find(&entry, words->name));
	TRY(named_stop(&entry, words->grace_ns));
	return words->as_json ? status_print_json(&entry, status_ask(&entry)) : 0;
}

static int subcommand_run(const char *name, unsigned accepted, char **arguments,
                          int (*act)(const struct words *words))
{
	static struct words words = {.grace_ns = STOP_DEFAULT_GRACE_NS};
	if (words_read(name, accepted, arguments, &words) < 0)
		return EXIT_OWN_FAILURE;
	return words.wants_help ? usage_print() : exit_status_of(act(&words));
}

int named_list_main(char **words)
{
	return subcommand_run("list", 0, words, list_print);
}

int named_pause_main(char **words)
{
	return subcommand_run("pause", ACCEPT_NAME, words, sandbox_pause);
}

int named_resume_main(char **words)
{
	return subcommand_run("resume", ACCEPT_NAME, words, sandbox_resume);
}

int named_stop_main(char **words)
{
	return subcommand_run("stop", ACCEPT_NAME | ACCEPT_GRACE, words, sandbox_end);
}
