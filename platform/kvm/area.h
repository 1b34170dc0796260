/* Areas: what an address space's pages are to hold. Page tables are filled from them on demand. */
#pragma once

#include "base/containers.h"
#include "platform/kvm/view.h"

struct area {
	uint64_t start;
	uint64_t end;
	uint32_t protection;
	bool shared;
	bool no_reserve;
	bool zero_on_fork;
	struct view *view; /* NULL for zeros */
	uint64_t physical; /* of the first page, within the view */
	RB_ENTRY(area) link;
};

RB_HEAD(areas, area);

/* A copy that is in no tree, or NULL. */
MUST_CHECK struct area *area_new(const struct area *model);
void area_free(struct area *area);
DEFINE_OWNED(area, area_free)

static inline uint64_t area_physical(const struct area *area, uint64_t address)
{
	return area->physical + (address - area->start);
}

/* Each returns NULL if there is none. */
struct area *area_at(const struct areas *areas, uint64_t address);
/* The lowest area that overlaps [start, end). */
struct area *area_within(const struct areas *areas, uint64_t start, uint64_t end);

#define FOR_EACH_AREA(each, areas, from, to)                                                                 \
	for (struct area * (each) = area_within(areas, from, to); (each);                                    \
	     (each) = area_within(areas, (each)->end, to))

/* The tree takes the area, whose range is free. */
void area_insert(struct areas *areas, struct area *area);
void area_detach(struct areas *areas, struct area *area);

/* Splits areas so that none crosses either address. */
MUST_CHECK int areas_isolate(struct areas *areas, uint64_t start, uint64_t end);
/* Frees the areas of an isolated range. */
void areas_remove(struct areas *areas, uint64_t start, uint64_t end);
/* Joins areas that need not be apart, within the range and at its ends. */
void areas_merge(struct areas *areas, uint64_t start, uint64_t end);
