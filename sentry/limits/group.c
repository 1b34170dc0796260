#include "sentry/limits/group.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/limits/memory_watch.h"

/* The kernel's data leaves processes this share, so that filling it ends in an errno and not in kills. */
#define PROCESS_RESERVE_DIVISOR 32

void limits_start(const struct limits *limits)
{
	struct limit_state *state = &kernel.limits;
	state->sandbox.references = 1;
	LIST_INSERT_HEAD(&state->groups, &state->sandbox, link);
	limit_group_update(&state->sandbox, limits);
}

struct limit_group *limit_group_of_sandbox(void)
{
	return &kernel.limits.sandbox;
}

int limit_group_new(const struct limits *limits, struct limit_group **out)
{
	struct limit_group *group = memory_new(struct limit_group);
	if (!group)
		return -ENOMEM;
	group->references = 1;
	group->parent = limit_group_of_sandbox();
	LIST_INSERT_AFTER(group->parent, group, link);
	limit_group_update(group, limits);
	*out = group;
	return 0;
}

struct limit_group *limit_group_ref(struct limit_group *group)
{
	group->references++;
	return group;
}

void limit_group_unref(struct limit_group *group)
{
	if (--group->references > 0)
		return;
	LIST_REMOVE(group, link);
	if (group->nursery)
		platform_nursery_free(group->nursery);
	memory_free(group);
}

void limit_group_update(struct limit_group *group, const struct limits *limits)
{
	group->limits = *limits;
	if (!group->parent) {
		memory_set_limit(limits->memory_bytes ? limits->memory_bytes : UINT64_MAX);
		memory_set_reserve(limits->memory_bytes / PROCESS_RESERVE_DIVISOR);
	}
	memory_watch_reschedule();
}

static uint64_t tighter(uint64_t one, uint64_t other)
{
	return one && other ? MIN(one, other) : MAX(one, other);
}

struct limits limit_group_effective(const struct limit_group *group)
{
	const struct limits *own = &group->limits;
	const struct limits *shared = &limit_group_of_sandbox()->limits;
	return (struct limits){.memory_bytes = tighter(own->memory_bytes, shared->memory_bytes),
	                       .pids = tighter(own->pids, shared->pids),
	                       .milli_cpus = tighter(own->milli_cpus, shared->milli_cpus)};
}

/* A fork bomb is refused without end, so only the first refusal is told. */
static int task_refuse(struct limit_group *full, const struct task *parent)
{
	if (full->refused_task_count++ == 0)
		limit_report(REPORTED_PIDS, "%s cannot start another process or thread: the limit is %u",
		             parent->name, full->limits.pids);

	return -EAGAIN;
}

int limit_group_admit(struct limit_group *group, const struct task *parent, struct task *task)
{
	CHECK(group);
	for (struct limit_group *each = group; each; each = each->parent)
		if (each->limits.pids && each->task_count >= each->limits.pids)
			return task_refuse(each, parent);
	for (struct limit_group *each = group; each; each = each->parent)
		each->task_count++;
	task->limits = limit_group_ref(group);
	return 0;
}

void limit_group_leave(struct task *task)
{
	OWNED(limit_group) *group = TAKE(task->limits);
	for (struct limit_group *each = group; each; each = each->parent)
		each->task_count--;
}
