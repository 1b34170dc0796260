/*
 * Bringing the host to one side of a plan, from the other or from any mix of the two. The host may change
 * meanwhile, and no symbolic link is followed.
 *
 * All new files are written first, under waiting names, so a full disk is met before anything changes. Then
 * renames alone swap them in, and the old files wait until the end, so a failure is taken back without
 * writing. After a kill, each path has one of its sides or, where its type changes, nothing.
 */
#pragma once

#include "launcher/stage/plan.h"

struct transition_request {
	const struct plan *plan;
	int plan_folder;
	int host; /* its "/" */
	enum side goal;
	bool resumes; /* an earlier one was cut short */
	bool forces;  /* overwrites what the host has changed */
};

/*
 * Explains a failure on stderr. Fails with -ECANCELED if the host has neither side at some path. Unless it
 * fails with -ENOTRECOVERABLE, a failure leaves the host as it was.
 */
MUST_CHECK int transition_make(const struct transition_request *request);
/* Removes the waiting files of one that was cut short. */
void transition_remove_litter(const struct transition_request *request);

/* Names the first few paths that it is called for, and counts them all. */
void conflict_report(size_t *count, const char *path, const char *what);
