/* Changing the attributes of regions in place: mprotect, mseal and mbind. */
#include "sentry/kernel/task.h"
#include "sentry/mm/operations.h"
#include "sentry/rewrite/rewrite.h"

static int check_protection(const struct mm_editor *editor, const struct region *region, struct range part,
                            uint32_t protection)
{
	if (protection & ~region->attributes.max_protection)
		return -EACCES;
	if (region_has(region, REGION_SEALED))
		return -EPERM;

	struct region_attributes changed = region->attributes;
	changed.protection = protection;
	const bool becomes_data = attributes_are_data(&changed) && !attributes_are_data(&region->attributes);
	if (becomes_data &&
	    editor->mm->usage.data_bytes + range_length(part) > task_limit(editor->task, LX_RLIMIT_DATA))
		return -ENOMEM;
	return 0;
}

static int protect_part(const struct mm_editor *editor, struct range part, uint32_t protection)
{
	rewrite_withdraw(editor, part);
	TRY(regions_isolate(editor->mm, part));
	TRY(platform_protect(editor->thread, range_for_platform(part), protection));
	struct region *region = region_at(editor->mm, part.start);
	region_set(editor->mm, region, protection, region->attributes.flags);
	return 0;
}

/* As on Linux, the regions before the one that fails stay changed. */
static int protect_regions(const struct mm_editor *editor, struct range range, uint32_t wanted)
{
	while (range.start < range.end) {
		const struct region *region = region_at(editor->mm, range.start);
		if (!region)
			return -ENOMEM;
		const struct range part = region_overlap(region, range);
		const uint32_t protection =
		        protection_for_task(editor->task, wanted, region->attributes.max_protection);
		TRY(check_protection(editor, region, part, protection));
		if (protection != region->attributes.protection)
			TRY(protect_part(editor, part, protection));
		range.start = part.end;
	}
	return 0;
}

int mm_protect(struct task *task, struct range range, uint32_t protection)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	if (range_is_free(editor.mm, range))
		return -ENOMEM;
	const struct region *first = region_after(editor.mm, range.start);
	if (protection & LX_PROT_GROWSDOWN) {
		if (!region_has(first, REGION_GROWS_DOWN))
			return -EINVAL;
		range.start = first->span.start;
	} else if (protection & LX_PROT_GROWSUP) {
		return first->span.start > range.start ? -ENOMEM : -EINVAL;
	}
	const int result = protect_regions(&editor, range, protection & LX_PROT_ALL);
	regions_merge(editor.mm, range);
	return result;
}

int mm_seal(struct task *task, struct range range)
{
	struct mm *mm = task->mm;
	FIBER_MUTEX_HOLD(&mm->mutex);
	if (range_mapped_until(mm, range) < range.end)
		return -ENOMEM;
	TRY(regions_isolate(mm, range));
	FOR_EACH_REGION (region, mm, range)
		region->attributes.flags |= REGION_SEALED;
	regions_merge(mm, range);
	return 0;
}

int mm_set_policy(struct task *task, struct range range, struct memory_policy policy)
{
	struct mm *mm = task->mm;
	FIBER_MUTEX_HOLD(&mm->mutex);
	const bool has_hole = range_mapped_until(mm, range) < range.end;
	if (range_is_free(mm, range) || (has_hole && policy.mode != LX_MPOL_DEFAULT))
		return -EFAULT;
	TRY(regions_isolate(mm, range));
	FOR_EACH_REGION (region, mm, range)
		region->attributes.policy = policy;
	regions_merge(mm, range);
	return 0;
}
