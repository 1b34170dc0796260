/* Faults that the Sentry resolves. The host's regions never grow by themselves, so stacks grow here. */
#include "abi/signal.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/map.h"

/* The lowest address that the stack may come to start at. */
static uint64_t growth_floor(const struct task *task, const struct region *stack)
{
	const uint64_t limit = align_down(task_limit(task, LX_RLIMIT_STACK), LX_PAGE_SIZE);
	const uint64_t floor = MAX(stack->span.end - MIN(stack->span.end, limit), MM_LOWEST_ADDRESS);

	const struct region *below = region_previous(stack);
	if (!below)
		return floor;
	const bool needs_guard =
	        below->attributes.protection != LX_PROT_NONE && !region_has(below, REGION_GROWS_DOWN);
	return MAX(floor, below->span.end + (needs_guard ? STACK_GUARD_BYTES : 0));
}

static struct region *stack_above(const struct mm *mm, uint64_t address)
{
	struct region *region = region_after(mm, address);
	return region && region_has(region, REGION_GROWS_DOWN) ? region : NULL;
}

/* True if the address is in a stack afterwards, perhaps because another thread got there first. */
static bool grow_stack(struct task *task, uint64_t address)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);

	const struct region *stack = stack_above(editor.mm, address);
	if (!stack || stack->span.start <= address)
		return stack != NULL;
	const uint64_t floor = growth_floor(task, stack);
	if (address < floor)
		return false;

	struct range added = {align_down(address, LX_PAGE_SIZE), stack->span.start};
	/* The main stack doubles, so that a deep recursion takes few faults. */
	if (region_at(editor.mm, editor.mm->layout.stack_start) == stack) {
		const uint64_t doubling = MIN(range_length(region_range(stack)), stack->span.start - floor);
		if (mm_check_growth(&editor, &stack->attributes, doubling) == 0)
			added.start = MIN(added.start, stack->span.start - doubling);
	}
	const struct region_attributes attributes = stack->attributes;
	return mm_check_growth(&editor, &attributes, range_length(added)) == 0 &&
	       mm_map_approved(&editor, added, &attributes) == 0;
}

void mm_grow_stack(struct task *task, guest_addr address)
{
	const struct region *stack = stack_above(task->mm, address.value);
	if (stack && stack->span.start > address.value)
		grow_stack(task, address.value);
}

bool mm_classify_fault(struct task *task, struct trap *trap)
{
	if (trap->signal != LX_SIGSEGV || (trap->code != LX_SEGV_MAPERR && trap->code != LX_SEGV_ACCERR))
		return false;
	if (trap->code == LX_SEGV_MAPERR && stack_above(task->mm, trap->address.value))
		return grow_stack(task, trap->address.value);
	/* The host also knows of the platform's own pages, which to the workload are not there. */
	if (!region_at(task->mm, trap->address.value))
		trap->code = LX_SEGV_MAPERR;
	return false;
}
