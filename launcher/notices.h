/*
 * The lines that a detached sandbox's processes write on stderr, such as denials. The supervisor keeps a
 * bounded amount of them until a client asks. Their text is distrusted.
 */
#pragma once

#include "base/text.h"

#define NOTICES_MAX_BYTES ((size_t)32 << 10)

/* Makes this process's stderr, which its children inherit, lead here. Called once. */
MUST_CHECK int notices_start(void);

/* Appends those that have been written and not yet taken. There are none unless they were started. */
void notices_take(struct text *out);

/* Prints such lines on stderr, as log_line does. */
void notices_print(struct bytes lines);
