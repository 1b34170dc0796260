/* The subcommands for stages. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "launcher/stage/apply.h"
#include "launcher/stage/diff.h"
#include "launcher/stage/stage.h"
#include "launcher/usage.h"

#define EXIT_CONFLICT 1
#define MAX_FLAGS 2
#define MAX_OPERANDS 2
#define MOUNT_PROGRAM "sentry-mount"

struct command_line {
	const char *synopsis;
	const char *flags[MAX_FLAGS]; /* at most one may be given */
	size_t operand_count;

	const char *flag;
	const char *operands[MAX_OPERANDS];
	bool wants_help;
};

static const char *flag_find(const struct command_line *line, const char *word)
{
	for (size_t i = 0; i < MAX_FLAGS; i++)
		if (line->flags[i] && strcmp(line->flags[i], word) == 0)
			return line->flags[i];
	return NULL;
}

static int command_line_read(struct command_line *line, char **words)
{
	size_t count = 0;
	for (; *words; words++) {
		line->wants_help = usage_is_asked_for(*words);
		if (line->wants_help)
			return 0;
		const char *flag = flag_find(line, *words);
		if (flag && (!line->flag || line->flag == flag))
			line->flag = flag;
		else if (**words != '-' && count < line->operand_count)
			line->operands[count++] = *words;
		else
			return REFUSE("unexpected argument '%s'; use 'sentry %s'", *words, line->synopsis);
	}
	return count < line->operand_count ? REFUSE("an argument is missing; use 'sentry %s'", line->synopsis)
	                                   : 0;
}

int stage_diff_main(char **words)
{
	struct command_line line = {
	        "diff [--patch | --json] NAME", {"--patch", "--json"}, .operand_count = 1};
	if (command_line_read(&line, words) < 0)
		return EXIT_OWN_FAILURE;
	if (line.wants_help)
		return usage_print();

	const enum diff_form form = !line.flag                   ? DIFF_SUMMARY
	                            : line.flag == line.flags[0] ? DIFF_PATCH
	                                                         : DIFF_JSON;
	struct printer printer = {.is_for_reading = isatty(STDOUT_FILENO)};
	if (diff_print(&printer, line.operands[0], form) < 0)
		return EXIT_OWN_FAILURE;
	if (printer_finish(&printer) == 0)
		return 0;
	log_line("cannot write the diff: %s", error_text(printer.error));
	return EXIT_OWN_FAILURE;
}

static int locked_main(char **words, const char *synopsis, enum store_access access,
                       int (*act)(struct store *store, bool forces))
{
	struct command_line line = {synopsis, {"--force"}, .operand_count = 1};
	if (command_line_read(&line, words) < 0)
		return EXIT_OWN_FAILURE;
	if (line.wants_help)
		return usage_print();

	/* The limit on a file's size is to be an error, after which the host is as it was. */
	signal(SIGXFSZ, SIG_IGN);
	OWNED(store) *store = NULL;
	int error = store_open(line.operands[0], access, &store);
	if (error == 0)
		error = act(store, line.flag != NULL);
	return error == 0 ? 0 : error == -ECANCELED ? EXIT_CONFLICT : EXIT_OWN_FAILURE;
}

int stage_apply_main(char **words)
{
	return locked_main(words, "apply [--force] NAME", STORE_LOCK, stage_apply);
}

int stage_undo_main(char **words)
{
	return locked_main(words, "undo [--force] NAME", STORE_LOCK, stage_undo);
}

int stage_discard_main(char **words)
{
	return locked_main(words, "discard [--force] NAME", STORE_DISCARD, stage_discard);
}

int stage_mount_main(char **words)
{
	struct command_line line = {"mount [--foreground] NAME DIR", {"--foreground"}, .operand_count = 2};
	if (command_line_read(&line, words) < 0)
		return EXIT_OWN_FAILURE;
	if (line.wants_help)
		return usage_print();

	/* libfuse is a shared library, and sentry itself loads none. */
	char path[PATH_MAX];
	const char *const arguments[] = {MOUNT_PROGRAM, line.operands[0], line.operands[1], line.flag, NULL};
	if (helper_path(MOUNT_PROGRAM, path) < 0)
		return EXIT_OWN_FAILURE;
	execv(path, (char *const *)arguments);
	log_line("cannot start %s: %s; keep it in the same folder as sentry", path, error_text(-errno));
	return EXIT_OWN_FAILURE;
}
