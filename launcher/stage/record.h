/* All that is known of a stage besides its files. Only the launcher writes it, in one step. */
#pragma once

#include "gofer/rpc/guard.h"
#include "launcher/stage/format.h"

#define STAGE_MAX_PLACES 1024

enum stage_phase {
	STAGE_IDLE,
	/*
	 * Changes that have no baseline yet were made after `run_start`. A run that was killed leaves this
	 * phase.
	 */
	STAGE_RUNNING,
	STAGE_APPLYING,
	STAGE_UNDOING,
	STAGE_PHASE_COUNT,
};

/* A host folder or file that a run has staged. */
struct stage_place {
	const char *host_path;
	const char *destination;
};

enum baseline_state {
	BASELINE_ABSENT,
	BASELINE_SEEN,
	BASELINE_CHANGED, /* by the host during the run, so there is no telling what the workload saw */
	BASELINE_STATE_COUNT,
};

/* What the host had at a path when the stage first changed it. */
struct baseline {
	const char *path;
	enum baseline_state state;
	uint32_t mode;
	uint64_t inode;
	uint64_t size_bytes;
	struct timespec modify_time;
	struct timespec change_time;
};

/* `OWNED(stage_record) record = {0};` Strings are borrowed. */
struct stage_record {
	enum stage_phase phase;
	uint32_t generation;         /* numbers the layer in use */
	uint32_t applied_generation; /* the one that can be undone, or 0 */
	struct timespec run_start;
	const char *home;                            /* where the staged home folder last was, or "" */
	struct guard_settings rules;                 /* of all runs together */
	struct stage_place places[STAGE_MAX_PLACES]; /* of two with one destination, the later counts */
	uint32_t place_count;
	struct baseline *baselines; /* sorted by format_path_compare */
	uint32_t baseline_count;
};

/* Takes a struct stage_record. */
void stage_record_encode(const void *source, struct writer *writer);
/* Fills in zeros. The caller cleans up, even after a failure. */
MUST_CHECK int stage_record_decode(struct bytes stored, struct stage_record *record);
void stage_record_cleanup(struct stage_record *record);

/* Fails with -E2BIG. */
MUST_CHECK int stage_record_add_place(struct stage_record *record, struct stage_place place);
/* NULL if there is none. */
struct baseline *stage_record_find_baseline(const struct stage_record *record, const char *path);
