/* The options that every sandbox has: its files, its command, its kernel and its policy. */
#pragma once

#include "launcher/options/draft.h"

#define RUN_MAX_MOUNT_OPTIONS 200
#define RUN_MAX_VARIABLE_OPTIONS 4096
#define RUN_SHARE_FORM "PATH[:DEST]"

/* The tag of a mount's option. */
enum mount_flag {
	MOUNT_FLAG_RO,
	MOUNT_FLAG_RW,
	MOUNT_FLAG_OVERLAY,
	MOUNT_FLAG_TMPFS,
};

/* Not yet checked against the host. A pointer is NULL if its option was not given. */
struct run_settings {
	const struct option_use *mounts[RUN_MAX_MOUNT_OPTIONS];
	uint32_t mount_count;
	const struct option_use *variables[RUN_MAX_VARIABLE_OPTIONS];
	uint32_t variable_count;
	const struct option_use *rootfs;
	const struct option_use *workdir;
	const struct option_use *user;
	const struct option_use *policy;
	bool trusts_policy;
	enum platform_kind platform;
	bool strace;
	bool verbose;
	bool no_rewrite;
};

/* It comes first, and its `finish` lays out the mounts, the user and the environment. */
extern const struct option_group run_options;
