/*
 * What a file Gofer enforces besides the access of its roots. It stays outside the Sentry: these settings are
 * not in a description's wire form. All zeros asks for nothing.
 */
#pragma once

#include "base/bytes.h"

#define GUARD_MAX_RULES 512

/* Paths are the host's, absolute, and free of symbolic links. A rule covers all that lies beneath. */
enum guard_rule_kind {
	/* A glob: for one name, anywhere but in a public root; or, if it starts with '/', for a path. */
	GUARD_HIDE_GLOB = 'g',
	GUARD_HIDE = 'h',
	/* It cannot be changed, or made if it is missing. */
	GUARD_SEAL = 's',
	/* The same for a file that git reads settings from, whose credentials are also masked. */
	GUARD_GIT_CONFIG = 'c',
	/* A repository's own folder, such as .git, which cannot be moved or lose its settings. */
	GUARD_GIT_FOLDER = 'f',
};

struct guard_rule {
	enum guard_rule_kind kind;
	const char *path; /* borrowed */
};

struct guard_settings {
	/* Applies the rules of gofer/rules/git.h to every repository, present or future. */
	bool protects_git;
	/* For containers: owners and set-id bits are the host's own. The Gofer must be root. */
	bool true_owners;
	uint64_t disk_limit_bytes; /* 0 for none */
	uint32_t rule_count;
	struct guard_rule rules[GUARD_MAX_RULES];
};

/* Skips a rule that is there already. Fails with -E2BIG. */
MUST_CHECK int guard_rule_add(struct guard_settings *settings, enum guard_rule_kind kind, const char *path);

/* `protects_git` and the rules, for a stage to keep. The decoder adds to `settings`, and borrows strings. */
void guard_rules_encode(struct writer *writer, const struct guard_settings *settings);
MUST_CHECK int guard_rules_decode(struct reader *reader, struct guard_settings *settings);
