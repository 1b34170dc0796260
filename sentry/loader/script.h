/* Decoding a `#!` line, which is distrusted. */
#pragma once

#include "base/bytes.h"

/* How much of the line Linux reads. */
#define SCRIPT_LINE_BYTES 256

struct script_line {
	char interpreter[SCRIPT_LINE_BYTES];
	char argument[SCRIPT_LINE_BYTES]; /* all the rest of the line; "" if there is none */
};

/* From the start of a file. -ENOEXEC if it is no script, or names no interpreter, or only part of one. */
MUST_CHECK int script_line_decode(struct bytes head, struct script_line *out);
