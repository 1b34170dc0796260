/* Who the command runs as. The account files of a --rootfs are distrusted. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "launcher/options/option.h"

struct account {
	uint32_t user_id;
	uint32_t group_id;
	const char *name; /* NULL if unknown, as is the home */
	const char *home;
};

/* The caller, as the host's /etc/passwd knows it. */
struct account account_of_caller(struct string_pool *pool);

/*
 * Reads USER[:GROUP], each a name or a number, against the files in `root`/etc. Explains a failure on stderr.
 */
MUST_CHECK int account_parse(const struct option_use *use, const char *root, struct account *out);

/* Home folders on the host, or NULL. The caller's is $HOME, if that is absolute. */
const char *account_home_of(struct string_pool *pool, const char *user_name);
const char *account_home_of_caller(struct string_pool *pool);
