/*
 * Small files that the Sentry writes into the sandbox before anything runs. They only ever go to memory,
 * never to a folder of the host. The decoder distrusts its input.
 */
#pragma once

#include "base/bytes.h"

#define SEED_FILES_MAX 32

struct task;

enum seed_kind {
	SEED_CREATE,  /* must succeed; the folder must exist */
	SEED_APPEND,  /* skipped unless the file exists and its writes stay in memory */
	SEED_REPLACE, /* the same */
	SEED_KIND_COUNT,
};

struct seed_file {
	enum seed_kind kind;
	const char *path; /* absolute, inside the sandbox */
	struct bytes contents;
};

struct seed_file_list {
	struct seed_file files[SEED_FILES_MAX];
	uint32_t count;
};

/* Borrows the path and the contents. */
static inline MUST_CHECK int seed_files_add(struct seed_file_list *list, struct seed_file file)
{
	if (list->count == SEED_FILES_MAX)
		return -E2BIG;
	list->files[list->count++] = file;
	return 0;
}

void seed_files_encode(const struct seed_file_list *list, struct writer *writer);
/* Paths and contents point into the input. */
MUST_CHECK int seed_files_decode(struct reader *reader, struct seed_file_list *out);

/* In the Sentry, as root, once the mounts are made. Explains a failure on stderr. */
MUST_CHECK int seed_files_write(struct task *init, const struct seed_file_list *list);
