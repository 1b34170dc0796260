/*
 * What the host had at a path when the stage changed it. The evidence is the host's own: a file's change
 * time, which no process can set. The Sentry's notes are distrusted, and can only add conflicts.
 */
#pragma once

#include "launcher/stage/survey.h"

struct covered_note {
	const char *name;
	uint64_t inode;
};

/* A folder's LAYER_COVERED_NAME. `OWNED(covered_notes) notes = {0};` */
struct covered_notes {
	struct disk_bytes stored;
	struct covered_note *each; /* sorted by name */
	size_t count;
};

/* Takes as many notes as are well formed. They point into `stored`. */
void covered_notes_decode(struct covered_notes *notes, struct bytes stored);
void covered_notes_load(struct covered_notes *notes, int layer_folder);
void covered_notes_cleanup(struct covered_notes *notes);

/* Sets the change's `baseline` and `was_swapped`, from the record or else from the host. */
void baseline_find(const struct stage_record *record, const struct covered_notes *notes,
                   struct change *change);
/*
 * Whether the host still has that. Of a folder only the mode counts, since each name has a baseline of its
 * own.
 */
bool baseline_holds(const struct baseline *baseline, const struct stat *host);
struct baseline baseline_of(const char *path, const struct stat *host);

/* A time that every earlier change on the host is at or before, and every later one after. */
struct timespec baseline_start_time(void);
