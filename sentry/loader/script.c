#include "sentry/loader/script.h"

#include <string.h>

#include "base/math.h"

#define BLANKS " \t"

int script_line_decode(struct bytes head, struct script_line *out)
{
	char line[SCRIPT_LINE_BYTES + 1] = {0};
	memcpy(line, head.data, MIN(head.length, SCRIPT_LINE_BYTES));
	if (line[0] != '#' || line[1] != '!')
		return -ENOEXEC;

	const size_t name_start = 2 + strspn(line + 2, BLANKS);
	const size_t name_end = name_start + strcspn(line + name_start, BLANKS "\n");
	/* An argument may be cut short, but the start of a name could be some other program's. */
	if (name_end == name_start || name_end == SCRIPT_LINE_BYTES)
		return -ENOEXEC;

	size_t line_end = MIN(strcspn(line, "\n"), SCRIPT_LINE_BYTES - 1);
	while (line_end > name_end && strchr(BLANKS, line[line_end - 1]))
		line_end--;
	line[line_end] = '\0';
	const size_t argument_start = name_end + strspn(line + name_end, BLANKS);

	*out = (struct script_line){0};
	memcpy(out->interpreter, line + name_start, name_end - name_start);
	memcpy(out->argument, line + argument_start, line_end - argument_start);
	return 0;
}
