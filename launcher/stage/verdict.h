/*
 * What each path of a survey amounts to: how it changes, whether it may, and whether the host changed it too.
 */
#pragma once

#include "launcher/guard/judge.h"
#include "launcher/stage/survey.h"

/* One that holds a stage to the rules of all its runs. Explains a failure on stderr. */
MUST_CHECK int verdict_judge_new(const struct stage_record *record, struct judge **out);
/* Why the layer's file, in `folder`, may not take the host's place; or NULL. `mode` is 0 for a removal. */
const char *verdict_of_judge(struct judge *judge, const char *place, const char *path, uint32_t mode,
                             int folder);

/* What cannot be read counts as modified. */
enum change_kind verdict_kind(const struct survey *survey, const struct change *change);
/* Sets each change's `kind`, `fault` and `conflicts`. Explains a failure on stderr. */
MUST_CHECK int verdicts_reach(struct survey *survey);

static inline bool change_applies(const struct change *change)
{
	return change->kind != CHANGE_NONE && !change->fault;
}

/* A file that may not go with its folder may be a hidden one, so it is never named. */
static inline bool change_shows(const struct change *change)
{
	return change->kind != CHANGE_NONE && (!change->fault || change->is_in_layer);
}
