#include "platform/kvm/mappings.h"

#include <sys/mman.h>

#include "base/host.h"
#include "platform/kvm/fault.h"
#include "platform/kvm/frames.h"
#include "platform/kvm/machine.h"

/* No host refuses less. */
#define MIN_DOUBTFUL_BYTES (256 * MIB)

/* Asks whether the host would promise that much private memory to a process. */
static int overcommit_check(const struct area *area, uint64_t length, uint32_t protection)
{
	if (area->shared || area->no_reserve || !(protection & PROT_WRITE) || length < MIN_DOUBTFUL_BYTES)
		return 0;
	const long trial = TRY(host_call(SYS_mmap, NULL, length, PROT_READ | PROT_WRITE,
	                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return host_call(SYS_munmap, trial, length);
}

int mappings_unmap(struct space *space, uint64_t start, uint64_t end)
{
	if (!area_within(&space->areas, start, end))
		return 0;
	TRY(areas_isolate(&space->areas, start, end));
	space_pages_drop(space, start, end);
	areas_remove(&space->areas, start, end);
	return 0;
}

int mappings_map(struct space *space, const struct platform_mapping *mapping)
{
	const uint64_t start = mapping->range.start.value;
	const uint64_t end = start + mapping->range.length;
	CHECK(mapping->host_fd >= 0 || !mapping->shared);
	OWNED(area) *area = area_new(&(struct area){.start = start,
	                                            .end = end,
	                                            .protection = mapping->protection,
	                                            .shared = mapping->shared,
	                                            .no_reserve = mapping->no_reserve});
	if (!area)
		return -ENOMEM;
	TRY(overcommit_check(area, end - start, area->protection));
	if (mapping->host_fd >= 0)
		TRY(view_get(mapping, &area->view, &area->physical));
	TRY(mappings_unmap(space, start, end));
	area_insert(&space->areas, TAKE(area));
	areas_merge(&space->areas, start, end);
	return 0;
}

static int range_check_mapped(const struct space *space, uint64_t start, uint64_t end)
{
	uint64_t covered = start;
	FOR_EACH_AREA (area, &space->areas, start, end)
		if (area->start <= covered)
			covered = area->end;
	return covered >= end ? 0 : -ENOMEM;
}

static int protection_prepare(const struct space *space, uint64_t start, uint64_t end, uint32_t protection)
{
	FOR_EACH_AREA (area, &space->areas, start, end) {
		if (!(protection & ~area->protection & PROT_WRITE))
			continue;
		TRY(overcommit_check(area, MIN(end, area->end) - MAX(start, area->start), protection));
		if (area->shared)
			TRY(view_make_writable(area->view));
	}
	return 0;
}

int mappings_protect(struct space *space, uint64_t start, uint64_t end, uint32_t protection)
{
	TRY(range_check_mapped(space, start, end));
	TRY(protection_prepare(space, start, end, protection));
	TRY(areas_isolate(&space->areas, start, end));
	FOR_EACH_AREA (area, &space->areas, start, end) {
		area->protection = protection;
		uint64_t address = area->start;
		FOR_EACH_ENTRY (entry, &space->tables, address, area->end)
			tables_set(&space->tables, entry, area_entry(area, *entry & ENTRY_ADDRESS));
	}
	areas_merge(&space->areas, start, end);
	return 0;
}

static int pages_move(struct space *space, uint64_t start, uint64_t end, uint64_t distance)
{
	struct tables *tables = &space->tables;
	uint64_t address = start;
	FOR_EACH_ENTRY (entry, tables, address, end)
		if (!tables_reach(tables, address + distance))
			return -ENOMEM;
	address = start;
	FOR_EACH_ENTRY (entry, tables, address, end) {
		const uint64_t value = *entry;
		tables_set(tables, entry, 0);
		tables_set(tables, tables_find(tables, address + distance), value);
	}
	tables_prune(tables, start, end);
	return 0;
}

int mappings_move(struct space *space, uint64_t start, uint64_t end, uint64_t to)
{
	const uint64_t distance = to - start;
	if (range_check_mapped(space, start, end) < 0)
		return -EFAULT;
	TRY(areas_isolate(&space->areas, start, end));
	TRY(mappings_unmap(space, to, end + distance));
	TRY(pages_move(space, start, end, distance));
	for (struct area *area; (area = area_within(&space->areas, start, end));) {
		area_detach(&space->areas, area);
		area->start += distance;
		area->end += distance;
		area_insert(&space->areas, area);
	}
	areas_merge(&space->areas, to, end + distance);
	return 0;
}

static int area_populate(struct space *space, const struct area *area, uint64_t start, uint64_t end,
                         bool for_writing)
{
	if (!(area->protection & (for_writing ? PROT_WRITE : PROT_READ)))
		return -EINVAL;
	if (area->view && (area->shared || !for_writing))
		TRY(view_populate(area_physical(area, start), end - start, for_writing));
	int result = 0;
	for (uint64_t page = start; page < end && result == 0; page += LX_PAGE_SIZE)
		result = fault_in_page(space, area, page, for_writing);
	frames_settle();
	return result;
}

static int inheritance_set(struct space *space, uint64_t start, uint64_t end, enum platform_advice advice)
{
	FOR_EACH_AREA (area, &space->areas, start, end)
		if (advice == ADVICE_ZERO_ON_FORK && area->view)
			return -EINVAL;
	TRY(areas_isolate(&space->areas, start, end));
	FOR_EACH_AREA (area, &space->areas, start, end)
		area->zero_on_fork = advice == ADVICE_ZERO_ON_FORK;
	areas_merge(&space->areas, start, end);
	return 0;
}

int mappings_advise(struct space *space, uint64_t start, uint64_t end, enum platform_advice advice)
{
	TRY(range_check_mapped(space, start, end));
	if (advice == ADVICE_DISCARD) {
		space_pages_drop(space, start, end);
		return 0;
	}
	if (advice != ADVICE_POPULATE && advice != ADVICE_POPULATE_WRITE)
		return inheritance_set(space, start, end, advice);
	FOR_EACH_AREA (area, &space->areas, start, end)
		TRY(area_populate(space, area, MAX(start, area->start), MIN(end, area->end),
		                  advice == ADVICE_POPULATE_WRITE));
	return 0;
}
