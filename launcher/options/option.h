/*
 * The options of a sandbox. Each topic defines its own as a group, which launcher/options/groups.c lists. An
 * option named "deny-exec" is both the flag --deny-exec and the policy key deny-exec, and appears in --help,
 * the manual and the completion. Values are the caller's, and may be malformed.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "launcher/string_pool.h"

/* The most options that one sandbox may be given, by flags and policy together. */
#define OPTION_MAX_USES 8192

struct draft;

/* One option as it was given. It lasts as long as the description, so a group may keep a pointer to it. */
struct option_use {
	const struct option *option;
	const char *value;  /* never empty; NULL if the option takes none */
	const char *origin; /* for messages: "--memory 5x", or "ci.yaml:7: memory: 5x" */
	bool is_from_policy;
	struct string_pool *pool; /* lasts as long, too */
};

struct option {
	const char *name; /* without the dashes */
	/* Such as "PATH[:DEST]"; "a|b" lists the only values. NULL if it takes none. */
	const char *value_form;
	const char *help; /* in lower case, with no full stop; it is wrapped as needed */
	/* Checks the value and stores it in the group's settings. Changes nothing on the host. */
	int (*apply)(void *settings, const struct option_use *use);
	/*
	 * `apply` sees the policy's uses first, then the flags'. If the option does not repeat, it is called
	 * at most once: a flag replaces the policy's value, and the last flag wins.
	 */
	bool repeats;
	bool is_path; /* a leading ~ is expanded; a relative path starts from the current folder, in a policy
	                 too */
	bool hides_value;    /* the value may be a secret given by mistake, so `origin` leaves it out */
	bool is_flag_only;   /* it is no policy key */
	const char *heading; /* in --help, if that is not the group's title */
	int tag;             /* for the group's own use, where options share `apply` */
};

struct option_group {
	const char *title; /* the heading in --help, such as "Network"; groups may share one */
	const struct option *options;
	size_t option_count;
	size_t settings_bytes; /* the settings start zeroed, and last as long as the description */
	/*
	 * Puts the settings into the description; see launcher/options/draft.h. It runs for every sandbox,
	 * even if none of the group's options was given, in the order of groups.c. May be NULL, as may
	 * `cleanup`.
	 */
	int (*finish)(void *settings, struct draft *draft);
	/* Runs when the description is dropped, whether or not `finish` ran or succeeded. */
	void (*cleanup)(void *settings);
};

/* `return OPTION_REFUSE(use, "cause; fix");` prints "ORIGIN: cause; fix" and yields a negative errno. */
#define OPTION_REFUSE(use, ...) (option_complain(use, __VA_ARGS__), -EINVAL)
void option_complain(const struct option_use *use, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

/* Each of these explains a failure on stderr, with the nearest valid spelling. */

/* Bytes: "4096", "512m", "512M", "512MB", "512 MiB", "1.5g". Every unit is a power of 1024. */
MUST_CHECK int option_size(const struct option_use *use, uint64_t *bytes);
/* Seconds, unless it has units: "90", "1.5", "500ms", "30s", "10m", "10 min", "2h", "1h30m", "1d". */
MUST_CHECK int option_duration(const struct option_use *use, uint64_t *nanoseconds);
/* A whole number from `least` to `most`. */
MUST_CHECK int option_number(const struct option_use *use, uint64_t least, uint64_t most, uint64_t *out);
/* Returns the value's position in a `value_form` of "a|b|c". */
MUST_CHECK int option_choice(const struct option_use *use);
/* Expands a leading ~ in a path that is only a part of the value. */
MUST_CHECK int option_path(const struct option_use *use, const char *path, const char **out);
