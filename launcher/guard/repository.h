/*
 * Finds the repositories that shared folders belong to, and adds rules for what no name gives away: where a
 * .git file leads, core.hooksPath, included settings, and the targets of links. A repository's files are
 * distrusted.
 */
#pragma once

#include "gofer/rpc/guard.h"
#include "launcher/string_pool.h"

struct protection {
	struct string_pool *pool; /* of the rules' strings */
	struct guard_settings *settings;
	/*
	 * The shared folders and files: absolute, and free of links. No rule is made for what lies elsewhere.
	 */
	const char *const *folders;
	size_t folder_count;
};

/* Each explains a failure on stderr. */

MUST_CHECK int protection_add_repositories(const struct protection *protection);

/* Adds a rule for where an absolute path leads, and seals each link on the way. `out` gets that end. */
MUST_CHECK int protection_add_path(const struct protection *protection, enum guard_rule_kind kind,
                                   const char *path, const char **out);
