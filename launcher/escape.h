/* Distrusted bytes in a report: whatever a terminal would act on, and what is not UTF-8, becomes \xNN. */
#pragma once

#include <stdio.h>

#include "base/text.h"

/* The most that one byte can become. */
#define ESCAPE_MAX_GROWTH 4

void escape_append(struct text *out, struct bytes bytes);
/* Prints the result of the format, escaped, and ends the line. A line of over 32 KiB is cut short. */
void escape_print_line(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));
