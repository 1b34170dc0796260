/*
 * What is written down about a named sandbox: one JSON object. The parser is pure, and distrusts its input.
 */
#pragma once

#include <sys/types.h>

#include "base/text.h"
#include "launcher/string_pool.h"

#define RECORD_VERSION 1
#define RECORD_MAX_BYTES (1 << 20)

struct sandbox_record {
	pid_t supervisor;
	int64_t started_seconds;      /* since 1970 */
	const char *folder;           /* where commands start */
	const char *stage;            /* NULL if its writes go to the host */
	const char *secret_variables; /* the names of those that hold placeholders, each between two '=' */
	const char *last_words;       /* notices that no client had taken by its end */
};

void sandbox_record_format(const struct sandbox_record *record, struct text *out);
/* Fails with -EPROTONOSUPPORT if it is of a later version. */
MUST_CHECK int sandbox_record_parse(struct bytes text, struct string_pool *pool, struct sandbox_record *out);
