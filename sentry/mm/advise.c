/* Calls about the pages within regions: madvise, msync and mincore. */
#include "abi/fs.h"
#include "base/host.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/operations.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/vfs/file.h"

#define PUNCH_HOLE (LX_FALLOC_FL_PUNCH_HOLE | LX_FALLOC_FL_KEEP_SIZE)

bool advice_is_known(int32_t advice)
{
	return (advice >= LX_MADV_NORMAL && advice <= LX_MADV_DONTNEED) ||
	       (advice >= LX_MADV_FREE && advice <= LX_MADV_DOFORK) ||
	       (advice >= LX_MADV_HUGEPAGE && advice <= LX_MADV_DONTNEED_LOCKED);
}

static bool advice_discards(int32_t advice)
{
	return advice == LX_MADV_DONTNEED || advice == LX_MADV_DONTNEED_LOCKED || advice == LX_MADV_FREE;
}

/* A sealed region may lose its contents only if its owner could overwrite them anyway. */
static bool seal_forbids(const struct region *region, int32_t advice)
{
	const bool loses = advice_discards(advice) || advice == LX_MADV_REMOVE ||
	                   advice == LX_MADV_DONTFORK || advice == LX_MADV_WIPEONFORK;
	return loses && region_has(region, REGION_SEALED) && !region_has(region, REGION_SHARED) &&
	       !(region->attributes.protection & LX_PROT_WRITE);
}

static int change_inheritance(const struct mm_editor *editor, struct range part, uint32_t flag, bool sets)
{
	rewrite_withdraw(editor, part);
	int result = regions_isolate(editor->mm, part);
	if (result == 0 && flag == REGION_ZERO_ON_FORK)
		result = platform_advise(editor->thread, range_for_platform(part),
		                         sets ? ADVICE_ZERO_ON_FORK : ADVICE_KEEP_ON_FORK);
	if (result == 0) {
		struct region_attributes *attributes = &region_at(editor->mm, part.start)->attributes;
		attributes->flags = sets ? attributes->flags | flag : attributes->flags & ~flag;
	}
	regions_merge(editor->mm, part);
	return result == -ENOMEM ? -EAGAIN : result;
}

static int populate(const struct mm_editor *editor, const struct region *region, struct range part,
                    uint32_t needed)
{
	if (!(region->attributes.protection & needed))
		return -EINVAL;
	return platform_advise(editor->thread, range_for_platform(part),
	                       needed == LX_PROT_WRITE ? ADVICE_POPULATE_WRITE : ADVICE_POPULATE);
}

static int advise_part(const struct mm_editor *editor, const struct region *region, struct range part,
                       int32_t advice)
{
	const bool anonymous = !region->attributes.object;
	const bool locked = region_has(region, REGION_LOCKED);
	switch (advice) {
	case LX_MADV_DONTFORK:
		return change_inheritance(editor, part, REGION_OMIT_ON_FORK, true);
	case LX_MADV_DOFORK:
		return change_inheritance(editor, part, REGION_OMIT_ON_FORK, false);
	case LX_MADV_WIPEONFORK:
		return anonymous ? change_inheritance(editor, part, REGION_ZERO_ON_FORK, true) : -EINVAL;
	case LX_MADV_KEEPONFORK:
		return change_inheritance(editor, part, REGION_ZERO_ON_FORK, false);
	case LX_MADV_POPULATE_READ:
		return populate(editor, region, part, LX_PROT_READ);
	case LX_MADV_POPULATE_WRITE:
		return populate(editor, region, part, LX_PROT_WRITE);
	case LX_MADV_COLD:
	case LX_MADV_PAGEOUT:
		return locked ? -EINVAL : 0;
	default:
		/* The rest are hints, which Linux too is free to ignore. */
		return 0;
	}
}

/*
 * These two may wait for a filesystem, so they run without the mutex and take what they need of the region
 * first.
 */
static int remove_part(const struct region *region, struct range part)
{
	const struct region_attributes attributes = region_attributes_from(region, part.start);
	if (!attributes.object || region_has(region, REGION_LOCKED))
		return -EINVAL;
	if (!region_has(region, REGION_SHARED) || !(attributes.max_protection & LX_PROT_WRITE))
		return -EACCES;
	if (!attributes.file)
		return host_call(SYS_fallocate, attributes.object->host_fd, PUNCH_HOLE, attributes.offset,
		                 range_length(part));

	OWNED(file) *file = file_ref(attributes.file);
	if (!file->operations->allocate)
		return -EOPNOTSUPP;
	return file->operations->allocate(file, PUNCH_HOLE, (int64_t)attributes.offset,
	                                  (int64_t)range_length(part));
}

static int sync_part(const struct region *region, struct range part, uint32_t flags)
{
	const struct region_attributes attributes = region_attributes_from(region, part.start);
	if ((flags & LX_MS_INVALIDATE) && region_has(region, REGION_LOCKED))
		return -EBUSY;
	if (!(flags & LX_MS_SYNC) || !attributes.file || !region_has(region, REGION_SHARED))
		return 0;

	OWNED(file) *file = file_ref(attributes.file);
	OWNED(memory_object) *object = memory_object_ref(attributes.object);
	if (object->operations && object->operations->sync)
		return object->operations->sync(object, attributes.offset, range_length(part));
	return file->writable ? file_sync(file, SYNC_DATA) : 0;
}

/* A walk over the mapped parts of a range, between whose steps the regions may change. */
struct part_walk {
	struct range rest;
	struct range part;
	bool met_hole;
};

static const struct region *walk_next(const struct mm *mm, struct part_walk *walk)
{
	if (walk->rest.start == walk->rest.end)
		return NULL;
	if (range_is_free(mm, walk->rest)) {
		walk->met_hole = true;
		return NULL;
	}
	const struct region *region = region_after(mm, walk->rest.start);
	walk->part = region_overlap(region, walk->rest);
	walk->met_hole |= walk->part.start > walk->rest.start;
	walk->rest.start = walk->part.end;
	return region;
}

static int remove_pages(const struct mm *mm, struct range range)
{
	struct part_walk walk = {.rest = range};
	for (const struct region *region; (region = walk_next(mm, &walk));)
		TRY(seal_forbids(region, LX_MADV_REMOVE) ? -EPERM : remove_part(region, walk.part));
	return walk.met_hole ? -ENOMEM : 0;
}

static int discard_check(const struct region *region, int32_t advice)
{
	if (seal_forbids(region, advice))
		return -EPERM;
	if (region_has(region, REGION_LOCKED) && advice != LX_MADV_DONTNEED_LOCKED)
		return -EINVAL;
	return advice == LX_MADV_FREE && region->attributes.object ? -EINVAL : 0;
}

static int run_discard(const struct mm_editor *editor, struct range run)
{
	if (run.start == run.end)
		return 0;
	rewrite_withdraw(editor, run);
	return platform_advise(editor->thread, range_for_platform(run), ADVICE_DISCARD);
}

/* Neighbours take one host call: each thread that ends discards its stack together with the guard page. */
static int discard_pages(const struct mm_editor *editor, struct range range, int32_t advice)
{
	struct part_walk walk = {.rest = range};
	struct range run = {0};
	int refusal = 0;
	for (const struct region *region; (region = walk_next(editor->mm, &walk));) {
		refusal = discard_check(region, advice);
		if (refusal < 0)
			break;
		if (walk.part.start != run.end) {
			TRY(run_discard(editor, run));
			run.start = walk.part.start;
		}
		run.end = walk.part.end;
	}
	TRY(run_discard(editor, run));
	TRY(refusal);
	return walk.met_hole ? -ENOMEM : 0;
}

int mm_advise(struct task *task, struct range range, int32_t advice)
{
	if (advice == LX_MADV_REMOVE)
		return remove_pages(task->mm, range);

	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	if (advice_discards(advice))
		return discard_pages(&editor, range, advice);
	struct part_walk walk = {.rest = range};
	for (const struct region *region; (region = walk_next(editor.mm, &walk));)
		TRY(seal_forbids(region, advice) ? -EPERM : advise_part(&editor, region, walk.part, advice));
	return walk.met_hole ? -ENOMEM : 0;
}

int mm_sync(struct task *task, struct range range, uint32_t flags)
{
	struct part_walk walk = {.rest = range};
	for (const struct region *region; (region = walk_next(task->mm, &walk));)
		TRY(sync_part(region, walk.part, flags));
	return walk.met_hole ? -ENOMEM : 0;
}

int mm_residency(struct task *task, struct range range, guest_addr vector)
{
	FIBER_MUTEX_HOLD(&task->mm->mutex);
	TRY(user_range_check(vector, range_length(range) / LX_PAGE_SIZE));
	const struct range mapped = {range.start, range_mapped_until(task->mm, range)};
	if (mapped.start < mapped.end) {
		if (vector.value + range_length(mapped) / LX_PAGE_SIZE > platform_address_limit())
			return -EFAULT;
		TRY(platform_residency(task->thread, range_for_platform(mapped), vector));
	}
	return mapped.end < range.end ? -ENOMEM : 0;
}
