#include "sentry/limits/memory_watch.h"

#include <inttypes.h>

#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/limits/mapped_file.h"
#include "sentry/mm/region.h"

/* About the fastest that one core can fault in zeroed huge pages. */
#define GROWTH_BYTES_PER_NS 8
#define SHORTEST_INTERVAL_NS (2 * NS_PER_MS)
#define LONGEST_INTERVAL_NS NS_PER_SECOND
#define REPORT_LIFETIME_NS (100 * NS_PER_MS)
#define COPIED_BYTES_PER_CHECK (4 * MIB)
#define OOM_ADJUSTMENT_SCALE 1000

/* The task, if it has an address space that is not on its way out. */
static struct task *task_with_memory(const struct pid *pid)
{
	struct task *task = pid->task;
	return task && task->mm && task->thread && !task->mm->footprint.is_condemned ? task : NULL;
}

/* A task in the kernel may be waiting for the host to populate a mapping. */
static bool task_may_grow(const struct task *task)
{
	return task->activity == TASK_IN_WORKLOAD || task->activity == TASK_IN_KERNEL;
}

static void footprint_count(struct task *task, bool proportional)
{
	struct footprint *footprint = &task->mm->footprint;
	if (footprint->survey_serial == kernel.limits.survey_serial)
		return;
	if ((proportional || !footprint->is_current) &&
	    platform_thread_footprint(task->thread, proportional, &footprint->bytes) < 0)
		return;
	/* A share grows when another sharer goes, so it is never kept. */
	footprint->is_current = !proportional;
	footprint->survey_serial = kernel.limits.survey_serial;
	for (struct limit_group *group = task->limits; group; group = group->parent)
		group->used_bytes += footprint->bytes;
}

/* Adds up what each group uses. True if any task may still be growing. */
static bool groups_survey(bool proportional)
{
	struct limit_group *group;
	LIMIT_GROUPS_FOR_EACH (group)
		group->used_bytes = group->parent ? 0 : memory_used_bytes();
	kernel.limits.survey_serial++;

	bool any_may_grow = false;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init)) {
		struct task *task = task_with_memory(pid);
		if (!task)
			continue;
		footprint_count(task, proportional);
		task->mm->footprint.is_current &= !task_may_grow(task);
		any_may_grow |= task_may_grow(task);
	}
	return any_may_grow;
}

static bool group_is_over(const struct limit_group *group)
{
	return group->limits.memory_bytes && group->used_bytes > group->limits.memory_bytes;
}

/* The containers' come first: a kill in one may be enough for the sandbox too. */
static struct limit_group *group_over_find(void)
{
	struct limit_group *found = NULL;
	struct limit_group *group;
	LIMIT_GROUPS_FOR_EACH (group)
		if (group_is_over(group))
			found = group;
	return found;
}

/* As Linux, but that no adjustment exempts a process. */
static struct task *victim_choose(const struct limit_group *group)
{
	const __int128 point_bytes = group->limits.memory_bytes / OOM_ADJUSTMENT_SCALE;
	struct task *victim = NULL;
	__int128 highest = 0;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init)) {
		struct task *task = task_with_memory(pid);
		if (!task || (group->parent && task->limits != group))
			continue;
		const __int128 score = task->mm->footprint.bytes +
		                       point_bytes * task->process->attributes.oom_score_adjustment;
		if (!victim || score > highest) {
			victim = task;
			highest = score;
		}
	}
	return victim;
}

static void victim_kill(struct task *victim, uint64_t limit_bytes)
{
	struct mm *mm = victim->mm;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init))
		if (task_with_memory(pid) && pid->task->mm == mm)
			platform_thread_kill(pid->task->thread);
	mm->footprint.is_condemned = true;

	for (struct limit_group *group = victim->limits; group; group = group->parent) {
		group->used_bytes -= MIN(mm->footprint.bytes, group->used_bytes);
		group->oom_kill_count++;
	}
	limit_report(REPORTED_MEMORY, "out of memory: killed %s (process %d); the limit is %" PRIu64 " MiB",
	             victim->name, process_id(victim, victim->process), (uint64_t)(limit_bytes / MIB));
}

static bool maps_overdrawn_file(const struct mm *mm)
{
	for (const struct region *region = region_after(mm, 0); region; region = region_next(region))
		if (region->attributes.object && region->attributes.object->is_overdrawn)
			return true;
	return false;
}

/* Each address space is looked at once, however many tasks share it. */
static void overdrawers_kill(void)
{
	const uint64_t serial = ++kernel.limits.survey_serial;
	struct pid *pid;
	PID_FOR_EACH (pid, task_pid_namespace(kernel.init)) {
		struct task *task = task_with_memory(pid);
		if (!task || task->mm->footprint.survey_serial == serial)
			continue;
		task->mm->footprint.survey_serial = serial;
		if (maps_overdrawn_file(task->mm))
			victim_kill(task, memory_limit_bytes());
	}
}

/* How long it would take every core to use up the room that is left. */
static int64_t interval_choose(void)
{
	uint64_t room_bytes = UINT64_MAX;
	const struct limit_group *group;
	LIMIT_GROUPS_FOR_EACH (group) {
		const uint64_t limit = group->limits.memory_bytes;
		if (limit)
			room_bytes = MIN(room_bytes, limit - MIN(group->used_bytes, limit));
	}
	const uint64_t filling_ns = room_bytes / GROWTH_BYTES_PER_NS / kernel.host->cpu_count;
	return MAX((int64_t)MIN(filling_ns, (uint64_t)LONGEST_INTERVAL_NS), SHORTEST_INTERVAL_NS);
}

static void poll_schedule(void);

static void memory_poll(UNUSED struct timer *timer)
{
	struct limit_state *state = &kernel.limits;
	const int64_t start_ns = monotonic_now_ns();
	if (mapped_files_measure())
		overdrawers_kill();

	/* The quick sum counts the pages that a fork left shared more than once, so nobody dies by it. */
	bool may_grow = groups_survey(false);
	if (group_over_find())
		may_grow = groups_survey(true);
	struct limit_group *group;
	for (struct task *victim; (group = group_over_find()) && (victim = victim_choose(group));)
		victim_kill(victim, group->limits.memory_bytes);
	LIMIT_GROUPS_FOR_EACH (group)
		group->peak_bytes = MAX(group->peak_bytes, group->used_bytes);

	/* Polling takes at most half of the kernel's time. */
	state->last_poll_ns = monotonic_now_ns();
	state->poll_interval_ns = MAX(interval_choose(), state->last_poll_ns - start_ns);
	timer_cancel(&state->next_poll);
	if (may_grow)
		poll_schedule();
}

static void poll_schedule(void)
{
	struct limit_state *state = &kernel.limits;
	state->next_poll.expired = memory_poll;
	state->next_poll.is_urgent = true;
	timer_arm(&state->next_poll, monotonic_now_ns() + state->poll_interval_ns);
}

void memory_watch_note_run(struct mm *mm)
{
	mm->footprint.is_current = false;
	if (!kernel.limits.next_poll.armed)
		poll_schedule();
}

void memory_watch_note_copy(struct mm *mm, size_t bytes)
{
	struct limit_state *state = &kernel.limits;
	memory_watch_note_run(mm);
	state->copied_bytes += bytes;
	if (state->copied_bytes < COPIED_BYTES_PER_CHECK)
		return;
	state->copied_bytes = 0;
	if (monotonic_now_ns() >= state->next_poll.deadline_ns)
		memory_poll(NULL);
}

void memory_watch_reschedule(void)
{
	kernel.limits.poll_interval_ns = interval_choose();
	if (kernel.init)
		poll_schedule();
}

uint64_t memory_watch_used_bytes(const struct limit_group *group)
{
	if (monotonic_now_ns() - kernel.limits.last_poll_ns > REPORT_LIFETIME_NS)
		memory_poll(NULL);
	return group->used_bytes;
}
