/*
 * What the files that describe a stage have in common. Each starts with the line "sentry stage VERSION". They
 * are out of a workload's reach, but may be damaged or come from another release, so the decoders distrust
 * them.
 */
#pragma once

#include <time.h>

#include "base/bytes.h"
#include "base/math.h"

#define STAGE_FORMAT_VERSION 1
#define STAGE_MAX_PATHS (4U << 20)
#define STAGE_MAX_FILE_BYTES (2 * GIB)

void format_header_encode(struct writer *writer);
/* Fails with -EPROTONOSUPPORT for another version. */
MUST_CHECK int format_header_decode(struct reader *reader);

void format_time_encode(struct writer *writer, struct timespec time);
MUST_CHECK int format_time_decode(struct reader *reader, struct timespec *out);
/* An absolute path other than "/", with no empty, "." or ".." name. */
MUST_CHECK int format_path_decode(struct reader *reader, const char **out);
/* The number of the items that follow, each of at least a byte. */
MUST_CHECK int format_count_decode(struct reader *reader, uint32_t most, uint32_t *out);

/* As strcmp, but a folder is followed at once by all that is in it. */
int format_path_compare(const char *a, const char *b);

static inline int format_time_compare(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? COMPARE(a.tv_sec, b.tv_sec) : COMPARE(a.tv_nsec, b.tv_nsec);
}

/* Replaces the named file with what `encode` makes of `source`. */
MUST_CHECK int format_store(int folder, const char *name, void (*encode)(const void *, struct writer *),
                            const void *source);
