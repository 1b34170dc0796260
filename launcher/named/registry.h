/*
 * The names of a user's sandboxes. Each has NAME.json and NAME.socket in a private folder. A lock on the
 * first makes the name its supervisor's, and ends with that process, however it dies. Only whoever holds the
 * lock makes or removes either file. Those that can fail explain it on stderr.
 */
#pragma once

#include "base/host.h"
#include "launcher/named/record.h"

#define NAME_MAX_BYTES 64

/* `OWNED(entry) entry = ENTRY_EMPTY;` */
struct entry {
	struct string_pool pool;
	const char *name;
	const char *folder;
	const char *record_path;
	const char *socket_path;
	struct host_fd record_file;
	bool has_record; /* it has none while it starts, or if it was killed then */
	struct sandbox_record record;
};

#define ENTRY_EMPTY                                                                                          \
	{                                                                                                    \
		.record_file = { -1 }                                                                        \
	}

void entry_cleanup(struct entry *entry);

bool entry_name_is_valid(const char *name);
/* Checks the name, and works out the paths. */
MUST_CHECK int entry_locate(struct entry *entry, const char *name);

/* Opens and reads what is there. Fails with -ENOENT, silently, if there is no such name. */
MUST_CHECK int entry_open(struct entry *entry);
/* The two together, for a name that must be there. */
MUST_CHECK int entry_find(struct entry *entry, const char *name);
/* Whether a supervisor holds an opened entry's lock. */
bool entry_is_held(const struct entry *entry);

/* Takes the lock, and clears what an earlier sandbox has left. Fails with -EBUSY, silently, if it is held. */
MUST_CHECK int entry_claim(struct entry *entry);
/* These two need the lock. */
MUST_CHECK int entry_write(struct entry *entry);
void entry_remove(struct entry *entry);
/* Waits until an opened entry's supervisor has exited, and removes what it has left. */
MUST_CHECK int entry_retire(struct entry *entry);

/* Calls `visit` with each name, in order. */
MUST_CHECK int registry_visit(int (*visit)(const char *name, void *context), void *context);
