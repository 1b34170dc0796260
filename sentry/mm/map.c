#include "sentry/mm/map.h"

#include "sentry/kernel/task.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/security/cred.h"

#define HUGE_PAGE_BYTES (2 * MIB)
/* Where MAP_32BIT looks. */
#define LOW_AREA_START (1 * GIB)
#define LOW_AREA_END (2 * GIB)

struct mm_editor mm_editor_of(const struct task *task)
{
	return (struct mm_editor){.mm = task->mm, .thread = task->thread, .task = task};
}

bool range_of_pages(uint64_t start, uint64_t length, struct range *out)
{
	const uint64_t rounded = align_up(length, LX_PAGE_SIZE);
	uint64_t end;
	if (rounded < length || add_overflows(start, rounded, &end))
		return false;
	*out = (struct range){start, end};
	return true;
}

bool range_is_usable(struct range range)
{
	return range.end <= platform_address_limit();
}

int range_check_unsealed(const struct mm *mm, struct range range)
{
	return range_bytes_with(mm, range, REGION_SEALED) > 0 ? -EPERM : 0;
}

/* The highest address at or above `address` that a new region may reach without crowding a stack. */
static uint64_t room_above(const struct mm *mm, uint64_t address)
{
	const struct region *above = region_after(mm, address);
	if (!above)
		return platform_address_limit();
	if (!region_has(above, REGION_GROWS_DOWN))
		return above->span.start;
	return above->span.start - MIN(above->span.start, STACK_GUARD_BYTES);
}

static bool find_top_down(const struct mm *mm, uint64_t ceiling, uint64_t length, uint64_t *start)
{
	while (span_find_highest_gap(&mm->regions, MM_LOWEST_ADDRESS, ceiling, length, start)) {
		ceiling = room_above(mm, *start);
		if (*start + length <= ceiling)
			return true;
	}
	return false;
}

static bool find_gap(const struct mm *mm, struct placement placement, uint64_t length, uint64_t *start)
{
	if (placement.below_2_gib)
		return span_find_lowest_gap(&mm->regions, LOW_AREA_START, LOW_AREA_END, length, start);
	return find_top_down(mm, mm->placement_ceiling, length, start) ||
	       find_top_down(mm, platform_address_limit(), length, start);
}

int mm_place(const struct mm *mm, struct placement placement, struct range *out)
{
	const uint64_t limit = placement.below_2_gib ? LOW_AREA_END : platform_address_limit();
	if (placement.length > limit || placement.alignment > limit)
		return -ENOMEM;

	const uint64_t hint = MAX(align_down(placement.hint, LX_PAGE_SIZE), MM_LOWEST_ADDRESS);
	if (placement.hint >= LX_PAGE_SIZE && hint <= limit - placement.length &&
	    hint + placement.length <= room_above(mm, hint)) {
		*out = (struct range){hint, hint + placement.length};
		return 0;
	}

	uint64_t alignment = MAX(placement.alignment, LX_PAGE_SIZE);
	/* So that the host can back it with huge pages. */
	if (is_aligned(placement.length, HUGE_PAGE_BYTES) && !placement.below_2_gib)
		alignment = MAX(alignment, HUGE_PAGE_BYTES);
	const uint64_t slack = alignment - LX_PAGE_SIZE;
	uint64_t start;
	if (!find_gap(mm, placement, placement.length + slack, &start))
		return -ENOMEM;
	start = align_down(start + slack, alignment);
	*out = (struct range){start, start + placement.length};
	return 0;
}

int mm_check_growth(const struct mm_editor *editor, const struct region_attributes *attributes,
                    uint64_t bytes)
{
	const struct mm_usage *usage = &editor->mm->usage;
	const struct task *task = editor->task;

	if ((attributes->flags & REGION_LOCKED) &&
	    usage->locked_bytes + bytes > task_limit(task, LX_RLIMIT_MEMLOCK) &&
	    !cred_capable(task->cred, LX_CAP_IPC_LOCK))
		return -EAGAIN;
	if (usage->mapped_bytes + bytes > task_limit(task, LX_RLIMIT_AS))
		return -ENOMEM;
	if (attributes_are_data(attributes) && usage->data_bytes + bytes > task_limit(task, LX_RLIMIT_DATA))
		return -ENOMEM;
	return 0;
}

static int map_on_platform(const struct mm_editor *editor, const struct region *region)
{
	const struct region_attributes *attributes = &region->attributes;
	const struct platform_mapping mapping = {
	        .range = range_for_platform(region_range(region)),
	        .protection = attributes->protection,
	        .shared = region_has(region, REGION_SHARED),
	        .no_reserve = region_has(region, REGION_NO_RESERVE),
	        .host_fd = attributes->object ? attributes->object->host_fd : -1,
	        .offset = attributes->offset,
	};
	TRY(platform_map(editor->thread, &mapping));
	/* The pages are mapped by now, so the tree has to follow whatever comes of this. */
	if (region_has(region, REGION_ZERO_ON_FORK))
		IGNORE(platform_advise(editor->thread, mapping.range, ADVICE_ZERO_ON_FORK));
	return 0;
}

static int replace_isolated(const struct mm_editor *editor, struct range range,
                            const struct region_attributes *attributes)
{
	OWNED(region) *region = region_new(range, attributes);
	if (!region)
		return -ENOMEM;
	rewrite_withdraw(editor, range);
	TRY(map_on_platform(editor, region));
	regions_remove(editor->mm, range);
	region_insert(editor->mm, TAKE(region));
	return 0;
}

int mm_map_approved(const struct mm_editor *editor, struct range range,
                    const struct region_attributes *attributes)
{
	struct mm *mm = editor->mm;
	if (!regions_have_room(mm, 0))
		return -ENOMEM;
	int result = regions_isolate(mm, range);
	if (result == 0)
		result = replace_isolated(editor, range, attributes);
	regions_merge(mm, range);
	return result;
}

int mm_map(const struct mm_editor *editor, struct range range, const struct region_attributes *attributes)
{
	struct mm *mm = editor->mm;
	if (!range_is_usable(range))
		return -ENOMEM;
	if (range.start < MM_LOWEST_ADDRESS)
		return -EPERM;
	TRY(range_check_unsealed(mm, range));

	struct region_attributes wanted = *attributes;
	if (mm->locks_new_regions)
		wanted.flags |= REGION_LOCKED;
	TRY(mm_check_growth(editor, &wanted, range_length(range) - range_bytes_with(mm, range, 0)));
	TRY(mm_map_approved(editor, range, &wanted));
	if ((attributes->flags & REGION_LOCKED) || (mm->locks_new_regions && !mm->locks_lazily))
		mm_populate(editor, range);
	return 0;
}

int mm_unmap(const struct mm_editor *editor, struct range range)
{
	struct mm *mm = editor->mm;
	range.start = MAX(range.start, MM_LOWEST_ADDRESS);
	if (range.start >= range.end || range_is_free(mm, range))
		return 0;
	TRY(range_check_unsealed(mm, range));

	rewrite_withdraw(editor, range);
	int result = regions_isolate(mm, range);
	if (result == 0)
		result = platform_unmap(editor->thread, range_for_platform(range));
	if (result == 0)
		regions_remove(mm, range);
	else
		regions_merge(mm, range);
	return result;
}

void mm_populate(const struct mm_editor *editor, struct range range)
{
	FOR_EACH_REGION (region, editor->mm, range) {
		const bool readable = (region->attributes.protection & LX_PROT_READ) != 0;
		const bool writable = (region->attributes.protection & LX_PROT_WRITE) != 0;
		/* Private pages get their own copy now. Shared ones are not dirtied if reading will do. */
		const bool writes = writable && (!readable || !region_has(region, REGION_SHARED));
		const struct platform_range part = range_for_platform(region_overlap(region, range));
		if (writes || readable)
			IGNORE(platform_advise(editor->thread, part,
			                       writes ? ADVICE_POPULATE_WRITE : ADVICE_POPULATE));
	}
}
