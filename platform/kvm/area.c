#include "platform/kvm/area.h"

#include "base/math.h"
#include "base/memory.h"

static int area_compare(const struct area *a, const struct area *b)
{
	return COMPARE(a->start, b->start);
}

DEFINE_TREE(areas, area, link, area_compare)

struct area *area_new(const struct area *model)
{
	struct area *area = memory_new(struct area);
	if (!area)
		return NULL;
	*area = *model;
	if (area->view)
		view_ref(area->view);
	return area;
}

void area_free(struct area *area)
{
	if (area->view)
		view_unref(area->view);
	memory_free(area);
}

struct area *area_within(const struct areas *areas, uint64_t start, uint64_t end)
{
	struct area *lowest = NULL;
	for (struct area *area = RB_ROOT(areas); area;) {
		if (area->end > start) {
			lowest = area;
			area = RB_LEFT(area, link);
		} else {
			area = RB_RIGHT(area, link);
		}
	}
	return lowest && MAX(start, lowest->start) < end ? lowest : NULL;
}

struct area *area_at(const struct areas *areas, uint64_t address)
{
	return area_within(areas, address, address + 1);
}

void area_insert(struct areas *areas, struct area *area)
{
	RB_INSERT(areas, areas, area);
}

void area_detach(struct areas *areas, struct area *area)
{
	RB_REMOVE(areas, areas, area);
}

static int split(struct areas *areas, uint64_t address)
{
	struct area *lower = area_at(areas, address);
	if (!lower || lower->start == address)
		return 0;
	struct area *upper = area_new(lower);
	if (!upper)
		return -ENOMEM;
	upper->physical = area_physical(lower, address);
	upper->start = lower->end = address;
	area_insert(areas, upper);
	return 0;
}

int areas_isolate(struct areas *areas, uint64_t start, uint64_t end)
{
	TRY(split(areas, start));
	return split(areas, end);
}

void areas_remove(struct areas *areas, uint64_t start, uint64_t end)
{
	for (struct area *area; (area = area_within(areas, start, end));) {
		area_detach(areas, area);
		area_free(area);
	}
}

static bool continues(const struct area *lower, const struct area *upper)
{
	return lower->protection == upper->protection && lower->no_reserve == upper->no_reserve &&
	       lower->zero_on_fork == upper->zero_on_fork && lower->view == upper->view &&
	       (!lower->view || area_physical(lower, lower->end) == upper->physical);
}

void areas_merge(struct areas *areas, uint64_t start, uint64_t end)
{
	FOR_EACH_AREA (lower, areas, start ? start - 1 : 0, end) {
		for (struct area *upper; (upper = area_at(areas, lower->end)) && continues(lower, upper);) {
			area_detach(areas, upper);
			lower->end = upper->end;
			area_free(upper);
		}
	}
}
