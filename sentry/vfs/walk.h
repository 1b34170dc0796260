/* A path walk, in steps, for the calls that treat the last name specially. The string is distrusted. */
#pragma once

#include "sentry/vfs/path.h"

#define WALK_MAX_SYMLINKS 40

enum name_kind {
	NAME_NONE, /* the path is all slashes, or empty */
	NAME_DOT,
	NAME_DOT_DOT,
	NAME_PLAIN,
};

/* `OWNED(walk) walk = {0};` */
struct walk {
	struct task *task;
	uint32_t flags;
	struct path at;
	struct path root; /* where "/" leads and ".." stops */
	const char *rest; /* what follows `name` */
	char *spliced;    /* holds `rest` once a symlink's target has been put in front of it */
	uint32_t symlinks_followed;
	uint32_t ascents;
	enum name_kind kind;
	bool has_trailing_slash;
	char name[LX_NAME_MAX + 1];
};

void walk_cleanup(struct walk *walk);

/* Starts, and goes as far as walk_to_last. `name` must outlive the walk. */
MUST_CHECK int walk_start(struct walk *walk, struct task *task, int directory_fd, const char *name,
                          uint32_t walk_flags);
/* Goes on until `at` is the directory, searchable, in which `name` is the last name. */
MUST_CHECK int walk_to_last(struct walk *walk);
/* Looks up `name`, which is NAME_PLAIN, without moving. */
MUST_CHECK int walk_lookup(struct walk *walk, struct dentry **out);
/*
 * Moves to what walk_lookup found. Returns 1 if it followed a symlink instead, and there is more to walk from
 * walk_to_last on.
 */
MUST_CHECK int walk_enter(struct walk *walk, struct dentry *found, bool follow);
/* From the last name on: moves `at` to what the whole path names. */
MUST_CHECK int walk_finish(struct walk *walk);
