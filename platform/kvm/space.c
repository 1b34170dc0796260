#include "platform/kvm/space.h"

#include <sys/mman.h>

#include "base/memory.h"
#include "platform/kvm/frames.h"
#include "platform/kvm/machine.h"

#define LOWER_HALF_END (1ULL << 47)

enum page_kind page_kind(uint64_t entry)
{
	const uint64_t physical = entry & ENTRY_ADDRESS;
	if (physical < MACHINE_FRAMES_START)
		return entry ? PAGE_FIXED : PAGE_ABSENT;
	return physical < machine.views_start ? PAGE_FRAME : PAGE_VIEW;
}

int space_new(struct space **out)
{
	SCOPED struct space *space = memory_new(struct space);
	if (!space)
		return -ENOMEM;
	TRY(tables_init(&space->tables));
	*out = space_ref(TAKE(space));
	return 0;
}

struct space *space_ref(struct space *space)
{
	space->references++;
	return space;
}

void space_unref(struct space *space)
{
	if (--space->references > 0)
		return;
	space_empty(space);
	memory_free(space);
}

void space_empty(struct space *space)
{
	if (!space->tables.root)
		return;
	space->mailboxes = NULL;
	space_pages_drop(space, 0, LOWER_HALF_END);
	tables_finish(&space->tables);
	areas_remove(&space->areas, 0, WORKLOAD_END);
}

void space_page_set(struct space *space, uint64_t *entry, uint64_t value)
{
	const uint64_t old = *entry;
	tables_set(&space->tables, entry, value);
	if (page_kind(old) == PAGE_FRAME)
		frame_unref(old & ENTRY_ADDRESS);
	space->frame_count += (page_kind(value) == PAGE_FRAME) - (page_kind(old) == PAGE_FRAME);
	space->view_page_count += (page_kind(value) == PAGE_VIEW) - (page_kind(old) == PAGE_VIEW);
	space->peak_page_count = MAX(space->peak_page_count, space->frame_count + space->view_page_count);
}

void space_pages_drop(struct space *space, uint64_t start, uint64_t end)
{
	/* Table by table, so that the log needs only one record for each that goes. */
	for (uint64_t address = start; tables_next(&space->tables, &address, end);) {
		const uint64_t first = address;
		const uint64_t table_end = MIN(end, align_down(first, TABLE_SPAN_BYTES) + TABLE_SPAN_BYTES);
		FOR_EACH_ENTRY (entry, &space->tables, address, table_end)
			space_page_set(space, entry, 0);
		tables_prune(&space->tables, first, table_end);
	}
	if (start < end)
		tables_prune(&space->tables, start, end);
	frames_settle();
}

uint64_t area_entry(const struct area *area, uint64_t physical)
{
	const bool is_own = page_kind(physical) == PAGE_FRAME && frame_references(physical) == 1;
	if (area->shared || is_own || !(area->protection & PROT_WRITE))
		return entry_make(physical, area->protection);
	return entry_make(physical, PROT_READ | (area->protection & PROT_EXEC));
}

static int pages_share(struct space *parent, struct space *child, const struct area *area)
{
	uint64_t address = area->start;
	FOR_EACH_ENTRY (entry, &parent->tables, address, area->end) {
		uint64_t *copy = tables_reach(&child->tables, address);
		if (!copy)
			return -ENOMEM;
		if (page_kind(*entry) == PAGE_FRAME) {
			frame_ref(*entry & ENTRY_ADDRESS);
			tables_set(&parent->tables, entry, *entry & ~ENTRY_WRITABLE);
		}
		space_page_set(child, copy, *entry);
	}
	return 0;
}

int space_fork(struct space *parent, struct space **out)
{
	OWNED(space) *child = NULL;
	TRY(space_new(&child));
	child->uses_direct_entry = parent->uses_direct_entry;
	FOR_EACH_AREA (area, &parent->areas, 0, WORKLOAD_END) {
		struct area *copy = area_new(area);
		if (!copy)
			return -ENOMEM;
		area_insert(&child->areas, copy);
		if (!area->zero_on_fork && !area->shared)
			TRY(pages_share(parent, child, area));
	}
	*out = TAKE(child);
	return 0;
}

int space_platform_pages_map(struct space *space)
{
	if (space->mailboxes)
		return 0;
	uint64_t *code = tables_reach(&space->tables, RING3_CODE_ADDRESS);
	if (!code)
		return -ENOMEM;
	const uint64_t frame = TRY(frame_new());
	space_page_set(space, code, entry_make(RING3_CODE, PROT_READ | PROT_EXEC));
	space_page_set(space, tables_find(&space->tables, MAILBOXES_ADDRESS),
	               entry_make(frame, PROT_READ | PROT_WRITE));
	space->mailboxes = machine_pointer(frame);
	return 0;
}
