/* The text of mount options, which is distrusted: "name=value,name". */
#pragma once

#include "base/bytes.h"

/* Takes the next option off `text`. False at the end. Empty options are skipped. */
bool option_next(const char **text, struct bytes *option);
/* Takes `prefix`, such as "mode=", off the option, if it starts with that. */
bool option_take(struct bytes *option, const char *prefix);
bool option_is(struct bytes option, const char *whole);

/* Takes at least one digit off the option, and all that follow. Fails with -EINVAL, as does the next. */
MUST_CHECK int option_take_number(struct bytes *option, unsigned base, uint64_t *out);
/* Reads a value that is one number. */
MUST_CHECK int option_value_parse(struct bytes value, unsigned base, uint32_t *out);
