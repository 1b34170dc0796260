/*
 * Tasks that share limits: the whole sandbox, and each container beneath it. A task counts against its own
 * group and the sandbox's. Nothing here blocks.
 */
#pragma once

#include "base/containers.h"
#include "base/owned.h"
#include "sentry/boot/limits.h"

struct task;

struct limit_group {
	uint32_t references;
	struct limit_group *parent; /* NULL for the sandbox's */
	LIST_ENTRY(limit_group) link;
	struct limits limits;
	struct platform_nursery *nursery; /* owned; NULL unless its maker has given it one */

	uint32_t task_count;
	uint64_t refused_task_count;
	uint64_t used_bytes; /* as last measured */
	uint64_t peak_bytes;
	uint64_t oom_kill_count;
};

/* Makes the sandbox's group, and sets the Sentry's own budget. Once, before the first task. */
void limits_start(const struct limits *limits);
struct limit_group *limit_group_of_sandbox(void);

/* A container's. */
MUST_CHECK int limit_group_new(const struct limits *limits, struct limit_group **out);
struct limit_group *limit_group_ref(struct limit_group *group);
void limit_group_unref(struct limit_group *group);
DEFINE_OWNED(limit_group, limit_group_unref)

/* Replaces the group's limits. Tasks past a lowered count live on; memory past a lowered size does not. */
void limit_group_update(struct limit_group *group, const struct limits *limits);

/* The tightest limits that apply to the group's tasks. */
struct limits limit_group_effective(const struct limit_group *group);

/*
 * Counts a new task, and sets its `limits`. -EAGAIN if there is no room. `parent` is named in the report of
 * that. The built-in init is never admitted: its `limits` is just the sandbox's.
 */
MUST_CHECK int limit_group_admit(struct limit_group *group, const struct task *parent, struct task *task);
/* Undoes that, if it was done and has not been undone. */
void limit_group_leave(struct task *task);

#define LIMIT_GROUPS_FOR_EACH(group)                                                                         \
	for ((group) = limit_group_of_sandbox(); (group); (group) = LIST_NEXT(group, link))
