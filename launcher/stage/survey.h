/*
 * A list of the paths at which a stage may differ from the host, with what each has there. The layer is
 * distrusted, and may change meanwhile unless the stage is locked. Failures are explained on stderr.
 */
#pragma once

#include "launcher/stage/store.h"

enum change_kind {
	CHANGE_NONE,
	CHANGE_ADDED,
	CHANGE_MODIFIED,
	CHANGE_DELETED,
	CHANGE_RETYPED,
};

struct change {
	const char *path;      /* on the host */
	const char *place;     /* the staged folder or file that it lies in */
	struct change *parent; /* NULL for a place */
	struct stat host;      /* the mode is 0 where there is nothing */
	struct stat staged;
	struct baseline baseline;
	bool is_in_layer;  /* as a file or a whiteout; if not, it goes with the folder above */
	bool merges;       /* a folder in which the host's other names stay */
	bool was_swapped;  /* during the run, the host put another file here or above */
	bool is_widened;   /* a folder of the layer, whose mode is put back in the end */
	const char *fault; /* why it cannot be applied, or NULL */

	/* launcher/stage/verdict.h fills these in, and adds to `fault`. */
	enum change_kind kind;
	bool conflicts;
	bool holds_applied; /* a change beneath it applies */
};

enum survey_depth {
	SURVEY_WHOLE,
	SURVEY_OVERLAP, /* leaves out what lies in folders that the host does not have */
};

/* `OWNED(survey) survey = {0};` */
struct survey {
	struct store *store;
	struct change **changes; /* sorted by format_path_compare */
	size_t count;
	size_t capacity;
};

MUST_CHECK int survey_take(struct survey *survey, struct store *store, enum survey_depth depth);
void survey_cleanup(struct survey *survey);

/* Opens one side of a regular file for reading. */
MUST_CHECK int survey_open_host(const struct survey *survey, const struct change *change);
MUST_CHECK int survey_open_staged(const struct survey *survey, const struct change *change);
/* `base` is the store's `host` or `layer`. */
MUST_CHECK int survey_read_link(int base, const struct change *change, char target[PATH_MAX]);
