/*
 * Flags as Go programs take them, which is what engines send: one dash or two, `--name value` or
 * `--name=value`, and a switch that may be given `=true` or `=false`. The words are distrusted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define FLAG_MAX_REPEATS 1024

enum flag_kind {
	FLAG_SWITCH,         /* into a bool */
	FLAG_TEXT,           /* into a const char * */
	FLAG_MAYBE,          /* the same, for a switch that also takes true, false or auto as the next word */
	FLAG_COUNT,          /* into a uint32_t */
	FLAG_LIST,           /* into a struct flag_list; it may be repeated */
	FLAG_IGNORED_SWITCH, /* noted in the log */
	FLAG_IGNORED_TEXT,
};

struct flag_list {
	const char *values[FLAG_MAX_REPEATS];
	uint32_t count;
};

/* A table of them ends with a row of zeros. */
struct flag {
	const char *name;
	enum flag_kind kind;
	void *target;
	const char *help; /* NULL to leave it out of the help */
	char letter;      /* a second name, or 0 */
};

/* flags_parse found --help, and has done no more. */
#define FLAGS_HELP (-ECANCELED)

/*
 * Takes flags from the start of `words`, which ends with a NULL, up to the first other word or past "--".
 * Returns how many words that was. `ignored`, unless it is NULL, collects the names of ignored flags.
 */
MUST_CHECK int flags_parse(const struct flag *flags, char *const *words, struct flag_list *ignored);
void flags_print_help(const struct flag *flags);

/* A whole decimal number within the bounds. Explains nothing. */
MUST_CHECK int number_parse(const char *text, int64_t lowest, int64_t highest, int64_t *out);
