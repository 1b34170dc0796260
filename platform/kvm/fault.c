#include "platform/kvm/fault.h"

#include <string.h>
#include <sys/mman.h>

#include "platform/kvm/frames.h"
#include "platform/kvm/machine.h"

/* Pages of files cost nothing until they are touched. */
#define VIEW_BATCH_BYTES (512 * KIB)
/* Fewer adjacent pages say little about the next one. */
#define MIN_RUN_PAGES 4
#define MAX_BATCH_PAGES 256U
/* More pages than one instruction can touch. */
#define CAREFUL_FAULTS 64

static int frame_fill(uint64_t frame, const struct area *area, uint64_t page, uint64_t old)
{
	if (page_kind(old) == PAGE_FRAME)
		memcpy(machine_pointer(frame), machine_pointer(old & ENTRY_ADDRESS), LX_PAGE_SIZE);
	else if (area->view)
		TRY(view_read(machine_pointer(frame), area_physical(area, page), LX_PAGE_SIZE));
	return 0;
}

static int page_make_own(struct space *space, const struct area *area, uint64_t page, uint64_t *entry)
{
	if (page_kind(*entry) == PAGE_FRAME && frame_references(*entry & ENTRY_ADDRESS) == 1) {
		tables_set(&space->tables, entry, area_entry(area, *entry & ENTRY_ADDRESS));
		return 0;
	}
	const uint64_t frame = TRY(frame_new());
	const int result = frame_fill(frame, area, page, *entry);
	if (result < 0)
		frame_unref(frame);
	else
		space_page_set(space, entry, area_entry(area, frame));
	return result;
}

int fault_in_page(struct space *space, const struct area *area, uint64_t page, bool for_writing)
{
	uint64_t *entry = tables_reach(&space->tables, page);
	if (!entry)
		return -ENOMEM;
	if (for_writing && !area->shared)
		return page_make_own(space, area, page, entry);
	if (*entry && !area->shared)
		return 0;
	const uint64_t physical = area->view ? area_physical(area, page) : ZERO_PAGE;
	TRY(machine_provide(physical));
	space_page_set(space, entry, area_entry(area, physical));
	return 0;
}

static void view_batch_map(struct space *space, const struct area *area, uint64_t page)
{
	const uint64_t start = align_down(page, VIEW_BATCH_BYTES);
	const uint64_t end = MIN(start + VIEW_BATCH_BYTES, area->end);
	for (uint64_t each = MAX(start, area->start); each < end; each += LX_PAGE_SIZE)
		IGNORE(fault_in_page(space, area, each, false));
}

static int view_map_carefully(struct space *space, const struct area *area, uint64_t page, bool for_writing)
{
	space->careful_faults--;
	if (view_populate(area_physical(area, page), LX_PAGE_SIZE, for_writing) < 0)
		return -EFAULT;
	TRY(fault_in_page(space, area, page, false));
	uint64_t *entry = tables_find(&space->tables, page);
	if (!for_writing)
		tables_set(&space->tables, entry, *entry & ~ENTRY_WRITABLE);
	return 0;
}

static bool area_holds(const struct area *area, uint64_t page)
{
	return page >= area->start && page < area->end;
}

/* How many pages in a row, from the next one in the direction of `step`, already allow the access. */
static unsigned run_length(const struct space *space, const struct area *area, uint64_t page, int64_t step,
                           uint32_t access)
{
	unsigned length = 0;
	for (page += step; length < MAX_BATCH_PAGES && area_holds(area, page); page += step, length++) {
		const uint64_t *entry = tables_find(&space->tables, page);
		if (!entry || !entry_allows(*entry, access))
			break;
	}
	return length;
}

/* A program that has gone through some pages in order gets as many again. */
static void run_extend(struct space *space, const struct area *area, uint64_t page, uint32_t access)
{
	const int64_t up = LX_PAGE_SIZE;
	const unsigned below = run_length(space, area, page, -up, access);
	const unsigned above = run_length(space, area, page, up, access);
	if ((below && above) || below + above < MIN_RUN_PAGES)
		return;
	for (unsigned left = below + above; left > 0; left--) {
		page += below ? up : -up;
		if (!area_holds(area, page) || fault_in_page(space, area, page, access == PROT_WRITE) < 0)
			return;
	}
}

/* The other side of a fork has usually gone by now, and left these frames too. */
static void own_frames_unprotect(struct space *space, const struct area *area, uint64_t page)
{
	const uint64_t table_start = align_down(page, TABLE_SPAN_BYTES);
	uint64_t address = MAX(table_start, area->start);
	FOR_EACH_ENTRY (entry, &space->tables, address, MIN(table_start + TABLE_SPAN_BYTES, area->end))
		if (page_kind(*entry) == PAGE_FRAME)
			tables_set(&space->tables, entry, area_entry(area, *entry & ENTRY_ADDRESS));
}

static int area_fault(struct space *space, const struct area *area, uint64_t page, uint32_t access)
{
	const bool writes = access == PROT_WRITE;
	const bool maps_view = area->view && (area->shared || !writes);
	if (maps_view && space->careful_faults)
		return view_map_carefully(space, area, page, writes);

	const uint64_t *old = tables_find(&space->tables, page);
	const bool was_left =
	        old && page_kind(*old) == PAGE_FRAME && frame_references(*old & ENTRY_ADDRESS) == 1;
	TRY(fault_in_page(space, area, page, writes));
	if (maps_view)
		view_batch_map(space, area, page);
	else if (was_left)
		own_frames_unprotect(space, area, page);
	else if (!area->view)
		run_extend(space, area, page, access);
	frames_settle();
	return 0;
}

int fault_resolve(struct space *space, uint64_t address, uint32_t access)
{
	const uint64_t page = align_down(address, LX_PAGE_SIZE);
	const struct area *area = area_at(&space->areas, page);
	if (!area)
		return -ENOENT;
	/* The processor cannot forbid reading alone. */
	if (access == PROT_READ ? !area->protection : !(area->protection & access))
		return -EACCES;

	/* Another thread may have been first. */
	const uint64_t *entry = tables_find(&space->tables, page);
	return entry && entry_allows(*entry, access) ? 0 : area_fault(space, area, page, access);
}

bool fault_retrace(struct space *space)
{
	const bool had_view_pages = space->view_page_count > 0;
	uint64_t address = 0;
	FOR_EACH_ENTRY (entry, &space->tables, address, WORKLOAD_END)
		if (page_kind(*entry) == PAGE_VIEW)
			space_page_set(space, entry, 0);
	space->careful_faults = CAREFUL_FAULTS;
	return had_view_pages;
}
