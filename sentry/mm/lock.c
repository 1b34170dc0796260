/* mlock and its family. */
#include "sentry/kernel/task.h"
#include "sentry/mm/operations.h"
#include "sentry/security/cred.h"

static const struct range everything = {0, UINT64_MAX};

static bool within_lock_limit(const struct task *task, uint64_t bytes)
{
	return bytes <= task_limit(task, LX_RLIMIT_MEMLOCK) || cred_capable(task->cred, LX_CAP_IPC_LOCK);
}

bool task_may_lock_memory(const struct task *task)
{
	return within_lock_limit(task, 1);
}

/* The range is isolated. */
static void set_locked(struct mm *mm, struct range range, bool locked)
{
	FOR_EACH_REGION (region, mm, range) {
		const uint32_t others = region->attributes.flags & ~REGION_LOCKED;
		if (!region_has(region, REGION_FIXED_SIZE))
			region_set(mm, region, region->attributes.protection,
			           others | (locked ? REGION_LOCKED : 0));
	}
	regions_merge(mm, range);
}

/* As on Linux, what lies before a hole is changed all the same. */
static int set_locked_until_hole(struct mm *mm, struct range range, bool locked)
{
	const struct range mapped = {range.start, range_mapped_until(mm, range)};
	if (mapped.start < mapped.end) {
		TRY(regions_isolate(mm, mapped));
		set_locked(mm, mapped, locked);
	}
	return mapped.end < range.end ? -ENOMEM : 0;
}

int mm_lock(struct task *task, struct range range, bool lazily)
{
	const struct mm_editor editor = mm_editor_of(task);
	struct mm *mm = editor.mm;
	FIBER_MUTEX_HOLD(&mm->mutex);

	uint64_t locked_bytes = mm->usage.locked_bytes - range_bytes_with(mm, range, REGION_LOCKED);
	if (add_overflows(locked_bytes, range_length(range), &locked_bytes) ||
	    !within_lock_limit(task, locked_bytes))
		return -ENOMEM;
	TRY(set_locked_until_hole(mm, range, true));
	if (lazily)
		return 0;
	FOR_EACH_REGION (region, mm, range) {
		if (region->attributes.protection == LX_PROT_NONE)
			return -ENOMEM;
	}
	mm_populate(&editor, range);
	return 0;
}

int mm_unlock(struct task *task, struct range range)
{
	FIBER_MUTEX_HOLD(&task->mm->mutex);
	return set_locked_until_hole(task->mm, range, false);
}

int mm_lock_all(struct task *task, uint32_t flags)
{
	const struct mm_editor editor = mm_editor_of(task);
	struct mm *mm = editor.mm;
	FIBER_MUTEX_HOLD(&mm->mutex);

	/* A stack is mapped ahead of its use, which on Linux would not count. */
	if ((flags & LX_MCL_CURRENT) &&
	    !within_lock_limit(task, mm->usage.mapped_bytes - mm->usage.stack_bytes))
		return -ENOMEM;
	mm->locks_new_regions = (flags & LX_MCL_FUTURE) != 0;
	mm->locks_lazily = (flags & LX_MCL_ONFAULT) != 0;
	if (flags & LX_MCL_CURRENT) {
		set_locked(mm, everything, true);
		if (!mm->locks_lazily)
			mm_populate(&editor, everything);
	}
	return 0;
}

void mm_unlock_all(struct task *task)
{
	FIBER_MUTEX_HOLD(&task->mm->mutex);
	task->mm->locks_new_regions = false;
	set_locked(task->mm, everything, false);
}
