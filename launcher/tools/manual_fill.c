/*
 * manual_fill TEMPLATE OUTPUT: makes a man page or the completion. Each line of the template that is only a
 * marker, such as @OPTIONS@, is replaced from the tables of options and subcommands.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "launcher/subcommands.h"
#include "launcher/usage.h"

static void roff_print(const char *before, const char *text)
{
	fputs(before, stdout);
	for (; *text; text++) {
		if (*text == '-')
			fputs("\\-", stdout);
		else if (*text == '\\')
			fputs("\\e", stdout);
		else
			putchar(*text);
	}
}

static void synopses_print(void)
{
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
		roff_print("\\fBsentry ", subcommand->name);
		roff_print("\\fR ", subcommand->synopsis);
		puts("\n.br");
	}
}

static void summaries_print(void)
{
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++) {
		roff_print(".TP 10\n.B ", subcommand->name);
		roff_print("\n\\&", subcommand->summary);
		putchar('\n');
	}
}

static void option_print(const char *heading, const struct option *option)
{
	if (heading)
		printf(".SS %s\n", heading);
	roff_print(".TP\n\\fB\\-\\-", option->name);
	roff_print("\\fR \\fI", option->value_form ? option->value_form : "");
	roff_print("\\fR\n\\&", option->help);
	puts(option->repeats ? " (may be repeated)" : "");
}

static void key_print(UNUSED const char *heading, const struct option *option)
{
	if (option->is_flag_only)
		return;
	roff_print(".TP\n\\fB", option->name);
	roff_print(option->repeats ? ":\\fR [\\fI" : ":\\fR \\fI",
	           option->value_form ? option->value_form : "true|false");
	roff_print(option->repeats ? "\\fR, ...]\n\\&" : "\\fR\n\\&", option->help);
	putchar('\n');
}

static void option_form_print(UNUSED const char *heading, const struct option *option)
{
	printf("\t\t[--%s]='%s'\n", option->name, option->value_form ? option->value_form : "");
}

static void subcommand_forms_print(void)
{
	for (const struct subcommand *subcommand = subcommands; subcommand->name; subcommand++)
		printf("\t\t[%s]='%s'\n", subcommand->name, subcommand->synopsis);
}

static const struct marker {
	const char *line;
	void (*print)(void);
	void (*print_each)(const char *heading, const struct option *option);
} markers[] = {
        {"@SYNOPSES@\n", .print = synopses_print},
        {"@SUBCOMMANDS@\n", .print = summaries_print},
        {"@OPTIONS@\n", .print_each = option_print},
        {"@KEYS@\n", .print_each = key_print},
        {"@OPTION_FORMS@\n", .print_each = option_form_print},
        {"@SUBCOMMAND_FORMS@\n", .print = subcommand_forms_print},
};

static void line_fill(const char *line)
{
	for (size_t i = 0; i < ARRAY_SIZE(markers); i++) {
		if (strcmp(line, markers[i].line) != 0)
			continue;
		if (markers[i].print)
			markers[i].print();
		else
			usage_visit_options(markers[i].print_each);
		return;
	}
	fputs(line, stdout);
}

int main(int count, char **arguments)
{
	if (count != 3)
		errx(1, "usage: manual_fill TEMPLATE OUTPUT");
	if (!freopen(arguments[1], "r", stdin))
		err(1, "%s", arguments[1]);
	if (!freopen(arguments[2], "w", stdout))
		err(1, "%s", arguments[2]);

	char *line = NULL;
	size_t capacity = 0;
	while (getline(&line, &capacity, stdin) >= 0)
		line_fill(line);
	free(line);
	if (ferror(stdin) || fclose(stdout))
		err(1, "%s", arguments[2]);
	return 0;
}
