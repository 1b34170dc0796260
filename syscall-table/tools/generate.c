/*
 * generate FOLDER TABLE: reads the syscall table, and writes into FOLDER
 *   handlers.h          the numbers, and a prototype for every supported call
 *   dispatch.c          syscall_invoke, which types the arguments and calls the handler
 *   rows.c              the data that table.h declares
 *   compatibility.md    the page in docs/
 */
#include <ctype.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "syscall-table/table.h"

#define MAX_ROWS 512

static const struct argument_type {
	const char *word;
	const char *enumerator;
	const char *c_type;
} types[] = {
#define X(word, enumerator, type) {#word, #enumerator, #type},
        SYSCALL_ARGUMENT_TYPES(X)
#undef X
};

static struct syscall_row rows[MAX_ROWS];
static const char *argument_names[MAX_ROWS][SYSCALL_MAX_ARGUMENTS];
static size_t row_count;

/* Cuts the next field off `rest`, without the spaces around it. "" once there is none. */
static char *field_next(char **rest, const char *separator)
{
	static char none[] = "";
	char *field = strsep(rest, separator);
	if (!field)
		return none;
	while (isspace((unsigned char)*field))
		field++;
	for (char *end = field + strlen(field); end > field && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return field;
}

/* The parsers return what is wrong, or NULL. */
static const char *arguments_parse(size_t number, char *list)
{
	struct syscall_row *row = &rows[number];
	for (char *argument; *(argument = field_next(&list, ",")); row->argument_count++) {
		if (row->argument_count == SYSCALL_MAX_ARGUMENTS)
			return "too many arguments";
		const char *word = field_next(&argument, " ");
		size_t type = 0;
		while (type < sizeof types / sizeof types[0] && strcmp(types[type].word, word) != 0)
			type++;
		if (type == sizeof types / sizeof types[0] || !argument)
			return "an argument is a type from table.h and a name";
		row->argument_types[row->argument_count] = type;
		argument_names[number][row->argument_count] = argument;
	}
	return NULL;
}

static const char *row_parse(char *line)
{
	char *end;
	const char *digits = field_next(&line, "|");
	const size_t number = strtoul(digits, &end, 10);
	if (end == digits || *end || number >= MAX_ROWS || rows[number].name)
		return "the number is malformed, too large or used twice";
	row_count = number < row_count ? row_count : number + 1;

	struct syscall_row *row = &rows[number];
	row->name = field_next(&line, "|");
	const char *support = field_next(&line, "|");
	while (strcmp(syscall_support_name(row->support), support) != 0)
		if (++row->support > SUPPORT_FULL)
			return "support is full, partial or none";

	char *arguments = field_next(&line, "|");
	row->note = field_next(&line, "|");
	if (line || strpbrk(row->note, "\"\\"))
		return "a note holds no bar, double quote or backslash";
	if (row->support != SUPPORT_FULL && !*row->note)
		return "a call that is not fully supported needs a note";
	return arguments_parse(number, arguments);
}

static void table_read(const char *path)
{
	FILE *table = fopen(path, "r");
	if (!table)
		err(1, "%s", path);
	/* The rows point into their lines, so each line gets a buffer of its own. */
	char *line = NULL;
	for (size_t capacity = 0, at = 1; getline(&line, &capacity, table) > 0; line = NULL, at++) {
		const char *problem = line[0] == '#' || line[0] == '\n' ? NULL : row_parse(line);
		if (problem)
			errx(1, "%s:%zu: %s", path, at, problem);
	}
	free(line);
	fclose(table);
}

/*
 * An unsupported call that lists its arguments has a handler, to refuse it with something other than ENOSYS.
 */
static bool row_has_handler(const struct syscall_row *row)
{
	return row->support != SUPPORT_NONE || row->argument_count > 0;
}

static void handlers_print(FILE *out)
{
	fputs("#pragma once\n#include \"abi/types.h\"\nstruct task;\n", out);
	fputs("long syscall_invoke(struct task *task, uint64_t number, const uint64_t arguments[6]);\n", out);
	for (size_t number = 0; number < row_count; number++) {
		const struct syscall_row *row = &rows[number];
		if (row->name)
			fprintf(out, "#define LX_SYS_%s %zu\n", row->name, number);
		if (!row_has_handler(row))
			continue;
		fprintf(out, "long sys_%s(struct task *task", row->name);
		for (unsigned i = 0; i < row->argument_count; i++)
			fprintf(out, ", %s %s", types[row->argument_types[i]].c_type,
			        argument_names[number][i]);
		fputs(");\n", out);
	}
}

static void dispatch_print(FILE *out)
{
	fputs("#include <errno.h>\n#include \"syscall-table/handlers.h\"\n", out);
	fputs("long syscall_invoke(struct task *task, uint64_t number, const uint64_t arguments[6])\n", out);
	fputs("{\n\tswitch (number) {\n", out);
	for (size_t number = 0; number < row_count; number++) {
		const struct syscall_row *row = &rows[number];
		if (!row_has_handler(row))
			continue;
		fprintf(out, "\tcase %zu: return sys_%s(task", number, row->name);
		for (unsigned i = 0; i < row->argument_count; i++)
			fprintf(out, ", (%s){arguments[%u]}", types[row->argument_types[i]].c_type, i);
		fputs(");\n", out);
	}
	fputs("\tdefault: return -ENOSYS;\n\t}\n}\n", out);
}

static void rows_print(FILE *out)
{
	fputs("#include \"syscall-table/table.h\"\nconst struct syscall_row syscall_rows[] = {\n", out);
	for (size_t number = 0; number < row_count; number++) {
		const struct syscall_row *row = &rows[number];
		if (!row->name)
			continue;
		fprintf(out, "\t[%zu] = {\"%s\", \"%s\", %d, %u, {", number, row->name, row->note,
		        row->support, row->argument_count);
		for (unsigned i = 0; i < row->argument_count; i++)
			fprintf(out, "%s, ", types[row->argument_types[i]].enumerator);
		fputs(row->argument_count ? "}},\n" : "0}},\n", out);
	}
	fprintf(out, "};\nconst size_t syscall_row_count = %zu;\n", row_count);
}

static void page_print(FILE *out)
{
	size_t counts[SUPPORT_FULL + 1] = {0};
	for (size_t number = 0; number < row_count; number++)
		counts[rows[number].support] += rows[number].name != NULL;

	fprintf(out,
	        "# Syscall compatibility\n\n"
	        "The Sentry implements %zu x86-64 syscalls: %zu in full and %zu in part. The other %zu\n"
	        "return ENOSYS unless their note says otherwise, as does every call through the 32-bit and\n"
	        "x32 ABIs. `sentry syscalls` prints this table.\n\n"
	        "This page is generated from `syscall-table/syscalls.table` by\n"
	        "`cmake --build build --target compatibility-page`.\n\n"
	        "| number | name | support | note |\n| --- | --- | --- | --- |\n",
	        counts[SUPPORT_FULL] + counts[SUPPORT_PARTIAL], counts[SUPPORT_FULL], counts[SUPPORT_PARTIAL],
	        counts[SUPPORT_NONE]);
	for (size_t number = 0; number < row_count; number++)
		if (rows[number].name)
			fprintf(out, "| %zu | `%s` | %s | %s |\n", number, rows[number].name,
			        syscall_support_name(rows[number].support), rows[number].note);
}

static void file_write(const char *name, void (*print)(FILE *out))
{
	FILE *out = fopen(name, "w");
	if (!out)
		err(1, "%s", name);
	print(out);
	if (fclose(out))
		err(1, "%s", name);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(1, "usage: generate FOLDER TABLE");
	table_read(argv[2]);
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	file_write("handlers.h", handlers_print);
	file_write("dispatch.c", dispatch_print);
	file_write("rows.c", rows_print);
	file_write("compatibility.md", page_print);
	return 0;
}
