/*
 * Both sides of every path that an apply changes: enough to finish it, or take it back, from any point. A
 * plan's folder holds this list, a copy of each of the host's regular files, and a link to each of the
 * stage's.
 */
#pragma once

#include "launcher/stage/format.h"

#define PLAN_LIST_NAME "list"
#define PLAN_ANY_OWNER UINT32_MAX

enum side {
	SIDE_BEFORE,
	SIDE_AFTER,
	SIDE_COUNT,
};

static inline enum side side_opposite(enum side side)
{
	return side == SIDE_AFTER ? SIDE_BEFORE : SIDE_AFTER;
}

struct planned_file {
	uint32_t mode; /* 0 where there is nothing */
	uint32_t user;
	uint32_t group;
	struct timespec modify_time;
	/* Of a regular file: the step whose copy has its bytes. That is an earlier one for a hard link. */
	uint32_t content_step;
	const char *target; /* of a symbolic link; else "" */
};

struct plan_step {
	const char *path;
	/*
	 * This much of the path names a folder that both sides have. Files wait there on their way in or out.
	 */
	uint32_t anchor_length;
	struct planned_file sides[SIDE_COUNT];
};

/* `OWNED(plan) plan = {0};` Strings are borrowed. */
struct plan {
	uint64_t tag;            /* sets the names of its waiting files apart */
	struct plan_step *steps; /* sorted by format_path_compare */
	uint32_t step_count;
};

struct plan_name {
	char text[sizeof "before-4294967295"];
};

struct plan_name plan_content_name(enum side side, uint32_t step);

/* Takes a struct plan. */
void plan_encode(const void *source, struct writer *writer);
/* Fills in zeros. The caller cleans up, even after a failure. */
MUST_CHECK int plan_decode(struct bytes stored, struct plan *plan);
void plan_cleanup(struct plan *plan);

bool plan_has_path(const struct plan *plan, const char *path);
