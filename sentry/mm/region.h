/*
 * The inside of an address space: its regions, and the bookkeeping on them. Nothing here blocks or tells the
 * platform. Ranges are page-aligned and already checked. Whoever changes regions holds `mm->mutex`.
 */
#pragma once

#include "abi/mman.h"
#include "base/fiber.h"
#include "base/math.h"
#include "platform/platform.h"
#include "sentry/aio/aio.h"
#include "sentry/limits/memory_watch.h"
#include "sentry/mm/mm.h"
#include "sentry/mm/policy.h"
#include "sentry/mm/span_tree.h"

/* What is kept free below a stack, so that an overflow faults. */
#define STACK_GUARD_BYTES (1 * MIB)
#define AUXILIARY_VECTOR_MAX_WORDS 48

enum region_flag {
	REGION_SHARED = 1U << 0,
	REGION_GROWS_DOWN = 1U << 1,
	REGION_NO_RESERVE = 1U << 2,
	REGION_LOCKED = 1U << 3,
	REGION_OMIT_ON_FORK = 1U << 4,
	REGION_ZERO_ON_FORK = 1U << 5,
	REGION_SEALED = 1U << 6,
	REGION_FIXED_SIZE = 1U << 7, /* mremap may not extend it */
};

struct region_attributes {
	uint32_t protection;
	uint32_t max_protection; /* what mprotect may allow */
	uint32_t flags;
	struct memory_policy policy;
	struct memory_object *object; /* NULL for private zeros */
	uint64_t offset;              /* into the object */
	struct file *file;            /* or NULL */
	const char *name;             /* or NULL; static, or lives as long as the object */
};

/* Holds references to its object and its file. */
struct region {
	struct span span;
	struct region_attributes attributes;
};

/* [start, end) */
struct range {
	uint64_t start;
	uint64_t end;
};

struct mm {
	uint64_t references;
	struct memory_identity identity;
	struct platform_space *space;
	struct fiber_mutex mutex;

	struct span_tree regions;
	uint32_t region_count;
	struct mm_usage usage;
	struct footprint footprint;
	uint64_t placement_ceiling; /* mappings go top-down from here */
	bool locks_new_regions;     /* MCL_FUTURE */
	bool locks_lazily;          /* with MCL_ONFAULT */
	struct aio_contexts aio_contexts;

	struct mm_layout layout;
	struct file *executable;   /* closed to writers while it is here */
	struct rewrites *rewrites; /* NULL until a call site has been counted */
	uint64_t auxiliary_vector[AUXILIARY_VECTOR_MAX_WORDS];
	size_t auxiliary_word_count;
};

/* With no region. */
MUST_CHECK int mm_new(struct platform_space *space, struct mm **out);
/* Fails with -ETXTBSY if the file is open for writing. */
MUST_CHECK int mm_set_executable(struct mm *mm, struct file *file);

static inline uint64_t range_length(struct range range)
{
	return range.end - range.start;
}

static inline struct platform_range range_for_platform(struct range range)
{
	return (struct platform_range){GUEST_ADDR(range.start), range_length(range)};
}

static inline struct range region_range(const struct region *region)
{
	return (struct range){region->span.start, region->span.end};
}

static inline struct range region_overlap(const struct region *region, struct range range)
{
	return (struct range){MAX(region->span.start, range.start), MIN(region->span.end, range.end)};
}

static inline bool region_has(const struct region *region, uint32_t any_flag)
{
	return (region->attributes.flags & any_flag) != 0;
}

/* Each is NULL if there is none. region_after gives the first that ends above `address`. */
struct region *region_at(const struct mm *mm, uint64_t address);
struct region *region_after(const struct mm *mm, uint64_t address);
struct region *region_next(const struct region *region);
struct region *region_previous(const struct region *region);

/* Visits the regions that overlap a range that is not empty. The body may not remove any. */
#define FOR_EACH_REGION(region, mm, range)                                                                   \
	for (struct region * (region) = region_after(mm, (range).start);                                     \
	     (region) && (region)->span.start < (range).end; (region) = region_next(region))

bool range_is_free(const struct mm *mm, struct range range);
/* Where the first hole in the range begins, or its end. */
uint64_t range_mapped_until(const struct mm *mm, struct range range);
/* The bytes of the range that are in regions with all these flags. */
uint64_t range_bytes_with(const struct mm *mm, struct range range, uint32_t flags);

/* Whether it counts against RLIMIT_DATA. */
bool attributes_are_data(const struct region_attributes *attributes);
/* The attributes of the part of a region that starts at `address`. */
struct region_attributes region_attributes_from(const struct region *region, uint64_t address);

/* A region that is in no address space yet. It takes its own references. NULL without memory. */
MUST_CHECK struct region *region_new(struct range range, const struct region_attributes *attributes);
void region_free(struct region *region);
DEFINE_OWNED(region, region_free)

/* Takes over the region. Its range is free. */
void region_insert(struct mm *mm, struct region *region);
/* Keeps the accounts right. */
void region_set(struct mm *mm, struct region *region, uint32_t protection, uint32_t flags);

/* Whether so many more regions stay within vm.max_map_count. */
bool regions_have_room(const struct mm *mm, uint32_t count);

/* Splits regions so that none crosses either end of the range. -ENOMEM if there is no room. */
MUST_CHECK int regions_isolate(struct mm *mm, struct range range);
/* Frees the regions of an isolated range. */
void regions_remove(struct mm *mm, struct range range);
/* Joins equal neighbours in the range and at its ends. Pointers to those regions become stale. */
void regions_merge(struct mm *mm, struct range range);
