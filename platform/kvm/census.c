#include "platform/kvm/census.h"

#include <string.h>

#include "base/math.h"
#include "platform/kvm/frames.h"

struct memory_usage census_usage(const struct space *space)
{
	return (struct memory_usage){
	        .resident_bytes = (space->frame_count + space->view_page_count) * LX_PAGE_SIZE,
	        .resident_file_bytes = space->view_page_count * LX_PAGE_SIZE,
	        .peak_resident_bytes = space->peak_page_count * LX_PAGE_SIZE,
	};
}

uint64_t census_footprint(const struct space *space, bool proportional)
{
	uint64_t bytes = space->tables.count * LX_PAGE_SIZE;
	if (!proportional)
		return bytes + space->frame_count * LX_PAGE_SIZE;
	uint64_t address = 0;
	FOR_EACH_ENTRY (entry, &space->tables, address, WORKLOAD_END)
		if (page_kind(*entry) == PAGE_FRAME)
			bytes += LX_PAGE_SIZE / frame_references(*entry & ENTRY_ADDRESS);
	return bytes;
}

static int views_residency(const struct space *space, uint64_t start, uint64_t end, uint8_t *vector)
{
	memset(vector, 0, (end - start) / LX_PAGE_SIZE);
	FOR_EACH_AREA (area, &space->areas, start, end) {
		const uint64_t from = MAX(start, area->start);
		if (area->view)
			TRY(view_residency(area_physical(area, from), MIN(end, area->end) - from,
			                   vector + (from - start) / LX_PAGE_SIZE));
	}
	return 0;
}

static uint8_t page_state(uint64_t entry, bool is_cached)
{
	switch (page_kind(entry)) {
	case PAGE_ABSENT:
		return 0;
	case PAGE_FIXED:
		return PAGE_RESIDENT;
	case PAGE_FRAME:
		return PAGE_RESIDENT | (frame_references(entry & ENTRY_ADDRESS) == 1 ? PAGE_EXCLUSIVE : 0);
	default:
		return is_cached ? PAGE_RESIDENT | PAGE_FILE_OR_SHARED : 0;
	}
}

void census_page_states(const struct space *space, uint64_t start, uint64_t end, uint8_t *states)
{
	IGNORE(views_residency(space, start, end, states));
	for (uint64_t page = start; page < end; page += LX_PAGE_SIZE, states++) {
		const uint64_t *entry = tables_find(&space->tables, page);
		*states = page_state(entry ? *entry : 0, *states & 1);
	}
}

int census_residency(const struct space *space, uint64_t start, uint64_t end, uint8_t *vector)
{
	TRY(views_residency(space, start, end, vector));
	uint64_t address = start;
	FOR_EACH_ENTRY (entry, &space->tables, address, end)
		if (page_kind(*entry) != PAGE_VIEW)
			vector[(address - start) / LX_PAGE_SIZE] = 1;
	return 0;
}
