#include "launcher/syscall_list.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "launcher/json.h"
#include "launcher/usage.h"
#include "syscall-table/table.h"

static void json_print(void)
{
	const char *separator = "";
	putchar('[');
	for (size_t number = 0; number < syscall_row_count; number++) {
		const struct syscall_row *row = &syscall_rows[number];
		if (!row->name)
			continue;
		OWNED(text) note = {0};
		json_append_string(&note, row->note);
		if (note.failed)
			log_fatal("out of memory");
		printf("%s\n  {\"number\": %zu, \"name\": \"%s\", \"support\": \"%s\", \"note\": %s}",
		       separator, number, row->name, syscall_support_name(row->support), text_string(&note));
		separator = ",";
	}
	puts("\n]");
}

static void table_print(void)
{
	size_t totals[SUPPORT_FULL + 1] = {0};
	printf("%6s  %-24s %-8s %s\n", "NUMBER", "NAME", "SUPPORT", "NOTE");
	for (size_t number = 0; number < syscall_row_count; number++) {
		const struct syscall_row *row = &syscall_rows[number];
		if (!row->name)
			continue;
		printf("%6zu  %-24s ", number, row->name);
		if (row->note[0])
			printf("%-8s %s\n", syscall_support_name(row->support), row->note);
		else
			puts(syscall_support_name(row->support));
		totals[row->support]++;
	}
	printf("\n%zu full, %zu partial, %zu none\n", totals[SUPPORT_FULL], totals[SUPPORT_PARTIAL],
	       totals[SUPPORT_NONE]);
}

int syscall_list_main(char **arguments)
{
	bool as_json = false;
	for (; *arguments; arguments++) {
		if (usage_is_asked_for(*arguments))
			return usage_print();
		if (strcmp(*arguments, "--json") != 0) {
			log_line("unknown argument '%s'; use 'sentry syscalls [--json]'", *arguments);
			return EXIT_OWN_FAILURE;
		}
		as_json = true;
	}

	if (as_json)
		json_print();
	else
		table_print();
	return 0;
}
