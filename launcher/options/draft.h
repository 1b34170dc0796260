/*
 * A sandbox's description while the option groups finish it. By the time that a topic's `finish` runs, the
 * mounts, the user and the environment are known, and it may add to them.
 */
#pragma once

#include "launcher/options/uses.h"
#include "launcher/options/workspace.h"
#include "sentry/boot/description.h"

#define DRAFT_MAX_HIDDEN_PATHS 256

enum front_end {
	FRONT_END_RUN,
	FRONT_END_START,
	FRONT_END_MCP,
	FRONT_END_CHECK, /* nothing will run: `finish` checks and describes, but creates, locks and opens
	                    nothing */
};

struct draft {
	struct string_pool *pool; /* lasts as long as the description */
	struct description *description;
	const struct option_uses *uses; /* of every group, in the order that they were applied */
	enum front_end front_end;
	const char *sandbox_name;   /* of `sentry start`; else NULL */
	const char *policy_path;    /* on the host, absolute and free of links; NULL if there is none */
	const char *rootfs;         /* the same */
	const char *current_folder; /* the same */
	const char *home;           /* inside the sandbox */
	struct workspace workspace;

	/*
	 * Host files and folders, existing or not, that the file Gofer must hide in whichever mount shows
	 * them.
	 */
	const char *hidden_paths[DRAFT_MAX_HIDDEN_PATHS];
	uint32_t hidden_path_count;
};

/* Those that can fail explain it on stderr. Strings must last as long as the description. */

/* Replaces any mount at the same place, and keeps each mount before those beneath it. Mounts may move. */
MUST_CHECK int draft_mount_add(struct draft *draft, struct mount_description mount);
/* A mount that shows this host path, which is absolute and free of links; or NULL. */
const struct mount_description *draft_mount_showing(const struct draft *draft, const char *host_path);
/* The same, among those whose writes reach the host. */
const struct mount_description *draft_mount_writing(const struct draft *draft, const char *host_path);
/* Adds to `hidden_paths`. The path is absolute, and its folder free of links. */
MUST_CHECK int draft_hide(struct draft *draft, const char *host_path);

/* The value that the command would get, or NULL. */
const char *draft_variable(const struct draft *draft, const char *name);
/* Replaces any variable of that name. It copies both strings. */
MUST_CHECK int draft_variable_set(struct draft *draft, const char *name, const char *value);
