/* mremap and remap_file_pages. */
#include "sentry/kernel/task.h"
#include "sentry/mm/operations.h"
#include "sentry/rewrite/rewrite.h"

/* A move splits and adds regions as it goes, and must not run out of them half-way. */
#define REGIONS_NEEDED_TO_MOVE 4

/*
 * What is one region here may be several on the host, which moves one at a time and does not tell where they
 * end. So the step shrinks until it fits, and grows again.
 */
static int move_pages(const struct mm_editor *editor, struct range from, uint64_t to, uint64_t *moved_bytes)
{
	const uint64_t length = range_length(from);
	uint64_t step = length;
	while (*moved_bytes < length) {
		step = MIN(step, length - *moved_bytes);
		const struct platform_range piece = {GUEST_ADDR(from.start + *moved_bytes), step};
		const int result = platform_move(editor->thread, piece, GUEST_ADDR(to + *moved_bytes));
		if (result == -EFAULT && step > LX_PAGE_SIZE) {
			step = align_up(step / 2, LX_PAGE_SIZE);
			continue;
		}
		TRY(result);
		*moved_bytes += step;
		step *= 2;
	}
	return 0;
}

/*
 * `from` is one whole region, and as much is free at `to`. After a failure the pages are back, if possible.
 */
static int move_region(const struct mm_editor *editor, struct range from, uint64_t to)
{
	struct mm *mm = editor->mm;
	const struct range target = {to, to + range_length(from)};
	OWNED(region) *moved = region_new(target, &region_at(mm, from.start)->attributes);
	if (!moved)
		return -ENOMEM;

	uint64_t moved_bytes = 0;
	const int result = move_pages(editor, from, to, &moved_bytes);
	if (result < 0) {
		uint64_t returned_bytes = 0;
		IGNORE(move_pages(editor, (struct range){to, to + moved_bytes}, from.start, &returned_bytes));
		return result;
	}
	regions_remove(mm, from);
	region_insert(mm, TAKE(moved));
	return 0;
}

/* Maps what the old range grows by first, since that is the step that memory may be lacking for. */
static int move_and_extend(const struct mm_editor *editor, struct range old, struct range target)
{
	struct mm *mm = editor->mm;
	if (!regions_have_room(mm, REGIONS_NEEDED_TO_MOVE))
		return -ENOMEM;

	const struct range added = {target.start + range_length(old), target.end};
	if (added.start < added.end) {
		const struct region_attributes attributes =
		        region_attributes_from(region_at(mm, old.start), old.end);
		TRY(mm_map_approved(editor, added, &attributes));
	}
	if (old.start == old.end)
		return 0;

	rewrite_withdraw(editor, old);
	int result = regions_isolate(mm, old);
	if (result == 0)
		result = move_region(editor, old, target.start);
	if (result < 0)
		IGNORE(mm_unmap(editor, added));
	regions_merge(mm, old);
	regions_merge(mm, target);
	return result;
}

/* MREMAP_DONTUNMAP: the old range stays mapped, as if it had never been touched. */
static int move_leaving_empty(const struct mm_editor *editor, struct range old, struct range target)
{
	struct region_attributes attributes =
	        region_attributes_from(region_at(editor->mm, old.start), old.start);
	attributes.flags &= ~REGION_LOCKED;
	TRY(move_and_extend(editor, old, target));
	return mm_map_approved(editor, old, &attributes);
}

static int check_resize(const struct mm_editor *editor, struct range old, uint64_t added_bytes)
{
	const struct region *region = region_at(editor->mm, old.start);
	if (!region)
		return -EFAULT;
	if (old.start == old.end && !region_has(region, REGION_SHARED))
		return -EINVAL;
	if (old.end > region->span.end)
		return -EFAULT;
	if (added_bytes == 0)
		return 0;
	if (region_has(region, REGION_FIXED_SIZE))
		return -EFAULT;
	if (region_attributes_from(region, old.end).offset > INT64_MAX - added_bytes)
		return -EINVAL;
	return mm_check_growth(editor, &region->attributes, added_bytes);
}

static int shrink(const struct mm_editor *editor, struct range *old, uint64_t new_length)
{
	if (range_length(*old) <= new_length)
		return 0;
	if (!range_is_usable(*old))
		return -EINVAL;
	TRY(mm_unmap(editor, (struct range){old->start + new_length, old->end}));
	old->end = old->start + new_length;
	return 0;
}

static long remap_elsewhere(const struct mm_editor *editor, const struct mremap_call *call)
{
	struct range old = call->old;
	struct range target;
	if (!is_aligned(call->new_address, LX_PAGE_SIZE) ||
	    !range_of_pages(call->new_address, call->new_length, &target) || !range_is_usable(target) ||
	    (old.start < target.end && target.start < old.end))
		return -EINVAL;

	if (call->flags & LX_MREMAP_FIXED) {
		if (target.start < MM_LOWEST_ADDRESS)
			return -EPERM;
		TRY(mm_unmap(editor, target));
	}
	TRY(shrink(editor, &old, call->new_length));
	const bool keeps_old = (call->flags & LX_MREMAP_DONTUNMAP) != 0;
	TRY(check_resize(editor, old, call->new_length - (keeps_old ? 0 : range_length(old))));
	if (!(call->flags & LX_MREMAP_FIXED))
		TRY(mm_place(editor->mm, (struct placement){.hint = target.start, .length = call->new_length},
		             &target));

	TRY(keeps_old ? move_leaving_empty(editor, old, target) : move_and_extend(editor, old, target));
	return (long)target.start;
}

static long remap_anywhere(const struct mm_editor *editor, const struct mremap_call *call)
{
	struct range old = call->old;
	TRY(shrink(editor, &old, call->new_length));
	if (range_length(old) == call->new_length)
		return (long)old.start;
	TRY(check_resize(editor, old, call->new_length - range_length(old)));

	const struct range added = {old.end, old.start + call->new_length};
	if (range_is_usable(added) && range_is_free(editor->mm, added)) {
		const struct region_attributes attributes =
		        region_attributes_from(region_at(editor->mm, old.start), old.end);
		TRY(mm_map_approved(editor, added, &attributes));
		return (long)old.start;
	}
	if (!(call->flags & LX_MREMAP_MAYMOVE))
		return -ENOMEM;
	struct range target;
	TRY(mm_place(editor->mm, (struct placement){.length = call->new_length}, &target));
	TRY(move_and_extend(editor, old, target));
	return (long)target.start;
}

long mm_remap(struct task *task, const struct mremap_call *call)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	const struct region *region = region_at(editor.mm, call->old.start);
	if (!region)
		return -EFAULT;
	if (region_has(region, REGION_SEALED))
		return -EPERM;
	const bool locked = region_has(region, REGION_LOCKED);

	const bool elsewhere = (call->flags & (LX_MREMAP_FIXED | LX_MREMAP_DONTUNMAP)) != 0;
	if (call->new_length > platform_address_limit())
		return elsewhere ? -EINVAL : -ENOMEM;
	const uint64_t start =
	        TRY(elsewhere ? remap_elsewhere(&editor, call) : remap_anywhere(&editor, call));
	if (locked)
		mm_populate(&editor, (struct range){start, start + call->new_length});
	return (long)start;
}

int mm_remap_offset(struct task *task, struct range range, uint64_t offset)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	const struct region *first = region_at(editor.mm, range.start);
	if (!first || !region_has(first, REGION_SHARED) || range_mapped_until(editor.mm, range) < range.end)
		return -EINVAL;
	struct region_attributes attributes = first->attributes;
	FOR_EACH_REGION (region, editor.mm, range) {
		if (region->attributes.object != attributes.object ||
		    region->attributes.flags != attributes.flags ||
		    region->attributes.protection != attributes.protection)
			return -EINVAL;
		attributes.max_protection &= region->attributes.max_protection;
	}
	if (offset > INT64_MAX - range_length(range))
		return -EINVAL;
	if (region_has(first, REGION_SEALED) ||
	    (attributes.object->write_sealed && (attributes.protection & LX_PROT_WRITE)))
		return -EPERM;
	attributes.offset = offset;
	return mm_map_approved(&editor, range, &attributes);
}
