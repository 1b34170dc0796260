#include "launcher/stage/transition.h"

#include "base/memory.h"
#include "launcher/refuse.h"
#include "launcher/stage/move.h"
#include <string.h>

#define MAX_NAMED_CONFLICTS 20
#define MAX_REMEMBERED_DEVICES 32
#define GIT_INDEX "/.git/index"

struct transition {
	const struct transition_request *request;
	struct move *moves;
	uint32_t count;
};

static const char *conflict_remark(const char *path)
{
	const size_t length = strlen(path);
	const bool is_index =
	        length >= strlen(GIT_INDEX) && strcmp(path + length - strlen(GIT_INDEX), GIT_INDEX) == 0;
	return is_index ? " (git status alone can do that; overwriting it only undoes a git add)" : "";
}

void conflict_report(size_t *count, const char *path, const char *what)
{
	if (++*count <= MAX_NAMED_CONFLICTS)
		log_line("%s %s%s", path, what, conflict_remark(path));
	else if (*count == MAX_NAMED_CONFLICTS + 1)
		log_line("more paths conflict than are listed here");
}

static int outcome_explain(const struct move *move, const char *verb, int outcome)
{
	if (outcome == -ECANCELED)
		log_line("%s has just changed on the host", move_step(move)->path);
	else if (outcome < 0)
		log_line("cannot %s %s: %s", verb, move_step(move)->path, error_text(outcome));
	return outcome;
}

static int moves_observe(const struct transition *transition)
{
	size_t conflict_count = 0;
	for (uint32_t i = 0; i < transition->count; i++) {
		struct move *move = &transition->moves[i];
		const char *conflict = NULL;
		TRY(outcome_explain(move, "examine", move_observe(move, &conflict)));
		if (conflict && !transition->request->forces)
			conflict_report(&conflict_count, move_step(move)->path, conflict);
	}
	return conflict_count ? -ECANCELED : 0;
}

struct device_set {
	dev_t each[MAX_REMEMBERED_DEVICES];
	size_t count;
};

static int anchor_flush(const struct move *move, struct device_set *flushed)
{
	OWNED(host_fd) anchor = {TRY(move_open_anchor(move))};
	struct stat status;
	TRY(disk_examine(anchor.number, "", &status));
	for (size_t i = 0; i < flushed->count; i++)
		if (flushed->each[i] == status.st_dev)
			return 0;
	if (flushed->count < MAX_REMEMBERED_DEVICES)
		flushed->each[flushed->count++] = status.st_dev;
	return disk_flush(anchor.number);
}

static int moves_flush(const struct transition *transition)
{
	struct device_set flushed = {0};
	for (uint32_t i = 0; i < transition->count; i++) {
		const struct move *move = &transition->moves[i];
		if (move->is_prepared || move->is_cleared)
			TRY(outcome_explain(move, "write", anchor_flush(move, &flushed)));
	}
	return 0;
}

static int moves_make(const struct transition *transition)
{
	struct move *moves = transition->moves;
	TRY(moves_observe(transition));
	for (uint32_t i = 0; i < transition->count; i++) {
		const uint32_t first_link =
		        move_step(&moves[i])->sides[transition->request->goal].content_step;
		TRY(outcome_explain(&moves[i], "write", move_prepare(&moves[i], &moves[first_link])));
	}
	TRY(moves_flush(transition));
	for (uint32_t i = transition->count; i-- > 0;)
		TRY(outcome_explain(&moves[i], "remove", move_clear(&moves[i])));
	for (uint32_t i = 0; i < transition->count; i++)
		TRY(outcome_explain(&moves[i], "replace", move_place(&moves[i])));
	return moves_flush(transition);
}

static int moves_take_back(const struct transition *transition)
{
	struct move *moves = transition->moves;
	for (uint32_t i = transition->count; i-- > 0;)
		TRY(outcome_explain(&moves[i], "put back", move_unplace(&moves[i])));
	for (uint32_t i = 0; i < transition->count; i++)
		TRY(outcome_explain(&moves[i], "put back", move_unclear(&moves[i])));
	return 0;
}

static int moves_finish(const struct transition *transition, bool has_succeeded)
{
	struct move *moves = transition->moves;
	for (uint32_t i = 0; i < transition->count; i++)
		TRY(outcome_explain(&moves[i], "remove the spare copy of", move_remove_litter(&moves[i])));
	for (uint32_t i = transition->count; i-- > 0;)
		TRY(outcome_explain(&moves[i], "set the mode of", move_finish(&moves[i], has_succeeded)));
	return 0;
}

void transition_remove_litter(const struct transition_request *request)
{
	for (uint32_t i = 0; i < request->plan->step_count; i++)
		IGNORE(move_remove_litter(&(struct move){.request = request, .index = i}));
}

int transition_make(const struct transition_request *request)
{
	const uint32_t count = request->plan->step_count;
	SCOPED struct move *moves = memory_array(count + 1, sizeof *moves);
	if (!moves)
		return REFUSE("out of memory");
	for (uint32_t i = 0; i < count; i++)
		moves[i] = (struct move){.request = request, .index = i};
	const struct transition transition = {request, moves, count};

	transition_remove_litter(request);
	const int error = moves_make(&transition);
	if (error < 0 && moves_take_back(&transition) < 0)
		return -ENOTRECOVERABLE;
	return moves_finish(&transition, error == 0) < 0 ? -ENOTRECOVERABLE : error;
}
