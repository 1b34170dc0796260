/*
 * The hunks of a unified diff, by Myers's algorithm. Both texts are distrusted, so the work is bounded: where
 * they differ a great deal the hunks are longer than they need be, and still right.
 */
#pragma once

#include "launcher/stage/printer.h"

#define HUNKS_MAX_TEXT_BYTES ((size_t)16 << 20)

/* Fails with -ENOMEM. */
MUST_CHECK int hunks_print(struct printer *printer, struct bytes before, struct bytes after);
