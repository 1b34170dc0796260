#include "launcher/usage.h"

#include <stdio.h>
#include <string.h>

#include "launcher/options/groups.h"
#include "launcher/subcommands.h"

#define LINE_COLUMNS 80
#define OPTION_HELP_COLUMN 26
#define SUMMARY_COLUMN 12
#define MAX_HEADINGS 32

/* The other headings come in the order of their groups. */
#define LAST_HEADING "The kernel"

static const char introduction[] =
        "\nRuns COMMAND under a Linux kernel of its own. It can read the host's system\n"
        "folders and write to the current folder. It gets no other host path, no network\n"
        "and a clean environment.\n";

static const char ending[] =
        "\nThe exit status is the command's, or 128+N if signal N killed it, 124 if it ran\n"
        "out of time, 126 if it cannot be executed, 127 if it is not found, and 125 if\n"
        "sentry itself fails. The manual is 'man sentry'.\n";

bool usage_is_asked_for(const char *argument)
{
	return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static const char *option_heading(const struct option_group *group, size_t position)
{
	return group->options[position].heading ? group->options[position].heading : group->title;
}

static void heading_visit(const char *heading,
                          void (*visit)(const char *heading, const struct option *option))
{
	const char *unprinted = heading;
	for (const struct option_group *const *group = option_groups; *group; group++)
		for (size_t i = 0; i < (*group)->option_count; i++)
			if (strcmp(option_heading(*group, i), heading) == 0)
				visit(TAKE(unprinted), &(*group)->options[i]);
}

void usage_visit_options(void (*visit)(const char *heading, const struct option *option))
{
	const char *headings[MAX_HEADINGS] = {LAST_HEADING};
	size_t count = 1;
	for (const struct option_group *const *group = option_groups; *group; group++) {
		for (size_t i = 0; i < (*group)->option_count; i++) {
			const char *heading = option_heading(*group, i);
			size_t position = 0;
			while (position < count && strcmp(headings[position], heading) != 0)
				position++;
			if (position < count)
				continue;
			CHECK(count < MAX_HEADINGS);
			headings[count++] = heading;
			heading_visit(heading, visit);
		}
	}
	heading_visit(LAST_HEADING, visit);
}

/* Ends a line that has reached `column` with words that start at `indent`. */
static void wrapped_print(int column, int indent, const char *words)
{
	bool needs_new_line = column >= indent - 1;
	for (bool is_first = true; *words; is_first = false) {
		const int length = (int)strcspn(words, " ");
		if (needs_new_line || (!is_first && column + 1 + length > LINE_COLUMNS)) {
			putchar('\n');
			column = 0;
			needs_new_line = false;
		}
		column += printf("%*s%.*s", column < indent ? indent - column : 1, "", length, words);
		words += length + (words[length] == ' ');
	}
	putchar('\n');
}

static void option_print(const char *heading, const struct option *option)
{
	if (heading)
		printf("\n%s:\n", heading);
	int column = printf("  --%s", option->name);
	if (option->value_form)
		column += printf(" %s", option->value_form);
	wrapped_print(column, OPTION_HELP_COLUMN, option->help);
}

int usage_print(void)
{
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		printf("%-6s sentry %s %s\n", subcommand == subcommands ? "Usage:" : "", subcommand->name,
		       subcommand->synopsis);
	puts("       sentry --help | --version");
	fputs(introduction, stdout);

	puts("\nSubcommands:");
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		wrapped_print(printf("  %s", subcommand->name), SUMMARY_COLUMN, subcommand->summary);
	usage_visit_options(option_print);
	fputs(ending, stdout);
	return 0;
}
