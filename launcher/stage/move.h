/*
 * One step of a transition, as it is carried out. The names that it uses on the host may change at any time.
 */
#pragma once

#include "launcher/stage/disk.h"
#include "launcher/stage/transition.h"

struct move {
	const struct transition_request *request;
	uint32_t index;
	struct stat found; /* what the host had at first */
	bool is_due;       /* the host does not have the goal yet */
	bool is_widened;
	bool is_prepared;
	bool is_cleared; /* the old file waits under the outgoing name */
	bool is_placed;
	bool is_exchanged; /* the old file waits under the incoming name */
};

static inline const struct plan_step *move_step(const struct move *move)
{
	return &move->request->plan->steps[move->index];
}

/*
 * Looks at the host, and opens a folder up for the caller. Returns why that is a conflict, through
 * `conflict`.
 */
MUST_CHECK int move_observe(struct move *move, const char **conflict);
/* Writes the new file under its waiting name. `first_link` is the move of its first name. */
MUST_CHECK int move_prepare(struct move *move, const struct move *first_link);
/* The next two fail with -ECANCELED if the host has changed the file since move_observe. */
/* Takes away an old file that the new one cannot simply replace. What was in a folder has gone already. */
MUST_CHECK int move_clear(struct move *move);
MUST_CHECK int move_place(struct move *move);

MUST_CHECK int move_unplace(struct move *move);
MUST_CHECK int move_unclear(struct move *move);
/* Removes whatever has one of its waiting names. */
MUST_CHECK int move_remove_litter(const struct move *move);
/* Gives a folder its mode: the goal's, or the one that it had. What is in it is finished already. */
MUST_CHECK int move_finish(const struct move *move, bool has_succeeded);

/* The folder in which its files wait. */
MUST_CHECK int move_open_anchor(const struct move *move);
