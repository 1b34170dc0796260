/*
 * The rules of struct guard_settings, as a function of a path, taken one name at a time. Names come from the
 * workload; the rules are trusted. Case is ignored.
 *
 * A place holds all that the rules know of a path, and so of everything beneath it. A folder may therefore
 * move only between equal places, and then no rename changes what any file is.
 */
#pragma once

#include "gofer/rpc/guard.h"
#include "gofer/rules/git.h"

#define RULES_MAX_STEPS 1024
#define RULES_MAX_TEXT_BYTES 65536

/* The rules' paths, as a tree of names. Step 0 is "/". */
struct rules {
	bool protects_git;
	uint32_t name_glob_count;
	const char *name_globs[GUARD_MAX_RULES];
	uint32_t step_count;
	struct rule_step {
		const char *name;
		uint16_t first_child; /* 0 for none, as is the next */
		uint16_t next_sibling;
		uint8_t traits; /* enum place_trait */
		bool is_glob;
		bool is_any_depth;
	} steps[RULES_MAX_STEPS];
	size_t text_length;
	char text[RULES_MAX_TEXT_BYTES];
};

enum place_trait {
	PLACE_HIDDEN = 1 << 0,
	PLACE_SEALED = 1 << 1,
	PLACE_MASKED = 1 << 2,
	PLACE_ANCHORED = 1 << 3,   /* a GUARD_GIT_FOLDER, or a part of one */
	PLACE_ON_THE_WAY = 1 << 4, /* to a rule's path, which a symlink here would move */
	PLACE_NEW = 1 << 5,        /* a .git that the sandbox made, or a part of one. The caller sets it */
};

struct place {
	enum git_part git;
	uint8_t traits;
	bool has_matches;
	uint64_t matches[RULES_MAX_STEPS / 64]; /* the steps that this path has reached */
};

/* `rules` is zeroed, and borrows the settings' strings. Fails with -E2BIG. */
MUST_CHECK int rules_compile(const struct guard_settings *settings, struct rules *rules);

/* Whether a glob for names hides this one. It is up to the caller where those globs apply. */
bool rules_hide_name(const struct rules *rules, const char *name);

/* `folder_fd` is looked at only for a few of git's names; it is -1 for a folder that does not exist. */
struct place place_within(const struct rules *rules, const struct place *folder, int folder_fd,
                          const char *name);
/* Of an absolute path on the host. */
struct place place_of_path(const struct rules *rules, const char *path);

enum act {
	ACT_MAKE,   /* a new, empty file gets this name */
	ACT_ARRIVE, /* one that exists gets it */
	ACT_WRITE,
	ACT_LABEL, /* its mode, times or extended attributes change */
	ACT_REMOVE,
	ACT_LEAVE, /* it gets another name */
};

enum verdict {
	VERDICT_ALLOWED,
	VERDICT_IF_HARMLESS, /* allowed if git_config_is_harmless says so of its content */
	VERDICT_HIDDEN,
	VERDICT_SEALED,
	VERDICT_GIT,
	VERDICT_PINNED,
};

/* `type` is the file's S_IFMT bits. */
enum verdict place_judge(const struct place *place, enum act act, uint32_t type);
bool place_is_masked(const struct place *place);
bool folder_may_move(const struct place *from, const struct place *to);

/* A few words for a person. */
const char *verdict_reason(enum verdict verdict);
