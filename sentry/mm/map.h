/*
 * Adding and removing regions, both in the tree and on the platform. These are the steps that the mmap
 * family, the loader and shared memory are built from. They block, and their caller holds `mm->mutex`.
 */
#pragma once

#include "sentry/mm/region.h"

/* The address space to change, an idle thread in it, and the task whose limits apply. */
struct mm_editor {
	struct mm *mm;
	struct platform_thread *thread;
	const struct task *task;
};

/* For the calling task's own address space. */
struct mm_editor mm_editor_of(const struct task *task);

/* Rounds the length up to whole pages. False if the range would wrap around. */
bool range_of_pages(uint64_t start, uint64_t length, struct range *out);
/* Whether the range ends at or below the last address that a workload may use. */
bool range_is_usable(struct range range);
/* -EPERM if mseal covers any of it. */
MUST_CHECK int range_check_unsealed(const struct mm *mm, struct range range);

struct placement {
	uint64_t hint; /* used if there is room; 0 for none */
	uint64_t length;
	uint64_t alignment; /* a power of two, or 0 for a page */
	bool below_2_gib;
};

/* Finds free addresses, or gives -ENOMEM. Does not block. */
MUST_CHECK int mm_place(const struct mm *mm, struct placement placement, struct range *out);

/* -EAGAIN if RLIMIT_MEMLOCK, or -ENOMEM if RLIMIT_AS or RLIMIT_DATA, leaves no room for so much more. */
MUST_CHECK int mm_check_growth(const struct mm_editor *editor, const struct region_attributes *attributes,
                               uint64_t bytes);

/* Maps over whatever is in the range, which may be any, within the task's limits. Honours MCL_FUTURE. */
MUST_CHECK int mm_map(const struct mm_editor *editor, struct range range,
                      const struct region_attributes *attributes);
/* The same for a usable range whose limits and seals the caller has checked. */
MUST_CHECK int mm_map_approved(const struct mm_editor *editor, struct range range,
                               const struct region_attributes *attributes);

/* The range is usable. */
MUST_CHECK int mm_unmap(const struct mm_editor *editor, struct range range);

/* Faults in what is accessible of the range. As on Linux, that is only an attempt. */
void mm_populate(const struct mm_editor *editor, struct range range);
