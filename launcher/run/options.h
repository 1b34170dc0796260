/* The command line of `sentry run`, taken apart but not yet checked against the host. */
#pragma once

#include "sentry/boot/description.h"

#define RUN_MAX_MOUNT_OPTIONS 200
#define RUN_MAX_VARIABLE_OPTIONS 4096

enum mount_flag {
	MOUNT_FLAG_RO,
	MOUNT_FLAG_RW,
	MOUNT_FLAG_OVERLAY,
	MOUNT_FLAG_TMPFS,
};

struct mount_option {
	enum mount_flag flag;
	const char *name; /* of the option, for messages */
	const char *value;
};

/* Strings point into the command line, and are NULL if not given. */
struct run_options {
	struct mount_option mounts[RUN_MAX_MOUNT_OPTIONS];
	uint32_t mount_count;
	const char *variables[RUN_MAX_VARIABLE_OPTIONS];
	uint32_t variable_count;
	const char *rootfs;
	const char *workdir;
	const char *user;
	enum platform_kind platform;
	bool strace;
	bool verbose;
	bool no_rewrite;
	bool help;
	char **command; /* ends with a NULL */
};

/* Takes the words after the subcommand, and zeroed options. Explains a failure on stderr. */
MUST_CHECK int run_options_parse(char **arguments, struct run_options *options);
