/* Where a diff goes: to stdout, or into a bounded text. What it is given may come from a workload. */
#pragma once

#include "base/text.h"

struct printer {
	struct text *text;   /* NULL for stdout */
	size_t room_bytes;   /* left in the text */
	bool is_for_reading; /* by a person: nothing that a terminal would act on, and no binary patches */
	int error;           /* the first; -EMSGSIZE once the text is full */
};

/* For our own words, and what is quoted already. */
void printer_printf(struct printer *printer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Escaped, always. */
void printer_put_name(struct printer *printer, const char *name);
/* A file's bytes. If they are for reading, all but tabs and newlines is escaped as for a name. */
void printer_put_content(struct printer *printer, struct bytes content);
/* Returns the first error. */
MUST_CHECK int printer_finish(struct printer *printer);
