/* A host's name in its one canonical form. Every name, from a flag, a query or a request, is parsed here. */
#pragma once

#include "base/bytes.h"

#define NAME_MAX_CHARACTERS 253
#define LABEL_MAX_CHARACTERS 63

struct network_name {
	char text[NAME_MAX_CHARACTERS + 1]; /* in lower case, with no dot at its end */
};

/*
 * Takes labels of ASCII letters, digits, '-' and '_' in either case, and one dot at the end. Fails with
 * -EINVAL for anything else, and if the last label is a number, since some resolvers read "127.1" and
 * "0x7f000001" as addresses.
 */
MUST_CHECK int network_name_parse(struct bytes text, struct network_name *out);

/* Whether `name` is `parent` with at least one more label in front. Both are canonical. */
bool network_name_is_beneath(const char *name, const char *parent);
