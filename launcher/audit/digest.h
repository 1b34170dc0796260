/* What an audit log says, gathered up. Its lines are distrusted, and so is every string kept here. */
#pragma once

#include "base/bytes.h"
#include "base/owned.h"

#define TALLY_MAX_PARTS 4

/* Distinct tuples of strings, each with a count, in the order that they first came. */
struct tally {
	void *tree;
	struct tally_entry *first;
	struct tally_entry *last;
	size_t count;
	uint64_t total;
};

struct tally_entry {
	struct tally_entry *next;
	uint64_t count;
	const char *parts[TALLY_MAX_PARTS]; /* "" where there is none */
};

/* Counts one more. Missing parts may be NULL. */
MUST_CHECK int tally_add(struct tally *tally, const char *const parts[TALLY_MAX_PARTS]);
bool tally_has_entry(const struct tally *tally, const char *const parts[TALLY_MAX_PARTS]);
/* Whether some entry has this part. It looks at each. */
bool tally_has(const struct tally *tally, size_t position, const char *part);
void tally_cleanup(struct tally *tally);

/* Each lists the parts of its entries. */
enum topic {
	TOPIC_RUNS,        /* run, time, folder, command */
	TOPIC_EXITS,       /* run, a description */
	TOPIC_OPTIONS,     /* name, value, host path */
	TOPIC_FOLDERS,     /* a current folder that was shared writable */
	TOPIC_USES,        /* host path */
	TOPIC_PROGRAMS,    /* path */
	TOPIC_FILES,       /* path, action, "staged" or not, from */
	TOPIC_FAILURES,    /* path, action, error */
	TOPIC_LOOKUPS,     /* name */
	TOPIC_CONNECTIONS, /* name, address, port, protocol */
	TOPIC_LISTENERS,   /* address, port, protocol */
	TOPIC_SOCKETS,     /* path */
	TOPIC_SECRETS,     /* name, host */
	TOPIC_DENIALS,     /* action, subject, reason */
	TOPIC_LIMITS,      /* limit, detail */
	TOPIC_UNSUPPORTED, /* what */
	TOPIC_COUNT,
};

/* `OWNED(digest) digest = {0};` is empty. */
struct digest {
	struct tally topics[TOPIC_COUNT];
	uint64_t record_count;
	uint64_t damaged_count;
	uint64_t first_damaged_line;
	uint64_t line_count;
	int64_t newer_version;
};

/* Counts a line that is no record as damaged. Fails with -EPROTONOSUPPORT for a `newer_version`. */
MUST_CHECK int digest_add_line(struct digest *digest, struct bytes line);
void digest_cleanup(struct digest *digest);
