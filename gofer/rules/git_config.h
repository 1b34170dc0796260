/* Git's configuration format. The text is distrusted. */
#pragma once

#include "base/bytes.h"

#define GIT_CONFIG_MAX_BYTES (4 << 20)

/* All point into the text. */
struct git_setting {
	struct bytes section;
	struct bytes subsection; /* as written, without its quotes */
	struct bytes key;
	struct bytes value; /* as written, with any quotes and comment */
};

/* Start with `rest` as the whole text. */
struct git_config_reader {
	struct bytes rest;
	struct bytes section;
	struct bytes subsection;
};

/* Returns 1, or 0 at the end. A malformed line gives -EBADMSG, and is skipped. */
MUST_CHECK int git_config_next(struct git_config_reader *reader, struct git_setting *out);

/* Compares as git does the names of sections and keys. */
bool git_name_is(struct bytes name, const char *wanted);

/* Undoes quotes and escapes, and terminates the result. Fails with -ENAMETOOLONG. */
MUST_CHECK int git_value_decode(struct bytes value, char *buffer, size_t capacity);

/* Whether it has only settings that are known to run nothing and to lead to no other file. */
bool git_config_is_harmless(struct bytes text);

/*
 * Removes credentials in place. The text keeps its length, and stays valid for git. Returns whether there
 * were any.
 */
bool git_config_mask(uint8_t *text, size_t length);

/* Reads a whole file from its start into a buffer that the next call reuses. Fails with -EFBIG. */
MUST_CHECK long git_config_load(int fd, uint8_t **out);
