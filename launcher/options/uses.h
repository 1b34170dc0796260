/* A list of options as they were given, and the reader of those on a command line. */
#pragma once

#include "launcher/options/option.h"

/* `OWNED(option_uses) uses = {0};` is empty. The uses move as it grows. */
struct option_uses {
	struct option_use *each;
	uint32_t count;
	uint32_t capacity;
};

void option_uses_cleanup(struct option_uses *uses);

/* Each explains a failure on stderr. */

/* Appends a use as it is. An earlier use of an option that does not repeat is dropped. */
MUST_CHECK int option_uses_append(struct option_uses *uses, struct option_use use);
/*
 * The same for a use that was just read: its `origin` so far names only the option, and its ~ is not
 * expanded.
 */
MUST_CHECK int option_uses_add(struct option_uses *uses, struct option_use use);
/* Reads flags, and moves `words` to the first that is none. It stops at --help, too, and then returns 1. */
MUST_CHECK int option_uses_read_flags(struct option_uses *uses, struct string_pool *pool, char ***words);
