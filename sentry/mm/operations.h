/*
 * The mmap family, on the calling task's address space. Ranges are page-aligned and do not wrap around, and
 * are otherwise distrusted, as are all flags. Every function blocks, and takes the address space's mutex.
 */
#pragma once

#include "sentry/mm/map.h"

struct mmap_call {
	uint64_t address;
	uint64_t length; /* in whole pages, and not 0 */
	uint32_t protection;
	uint32_t flags;
	struct file *file; /* NULL for anonymous memory */
	uint64_t offset;
};

/* Returns the address. */
MUST_CHECK long mm_mmap(struct task *task, const struct mmap_call *call);
MUST_CHECK int mm_munmap(struct task *task, struct range range);
/* Returns the break, which stays where it was if it cannot move. */
uint64_t mm_set_break(struct task *task, uint64_t wanted);

/*
 * Fills in `object`, which is a new reference or NULL for zeros, and `max_protection`, for a mapping of
 * `attributes->file`. Checks the file's access mode and mount. Takes no mutex.
 */
MUST_CHECK int file_backing(struct region_attributes *attributes, uint64_t length,
                            struct memory_object **object);

/* Adds LX_PROT_EXEC where the task's personality asks for it. */
uint32_t protection_for_task(const struct task *task, uint32_t protection, uint32_t max_protection);

MUST_CHECK int mm_protect(struct task *task, struct range range, uint32_t protection);
MUST_CHECK int mm_seal(struct task *task, struct range range);

struct mremap_call {
	struct range old; /* may be empty */
	uint64_t new_length;
	uint64_t new_address;
	uint32_t flags;
};

/* Returns the address. */
MUST_CHECK long mm_remap(struct task *task, const struct mremap_call *call);
/* remap_file_pages */
MUST_CHECK int mm_remap_offset(struct task *task, struct range range, uint64_t offset);

bool advice_is_known(int32_t advice);
MUST_CHECK int mm_advise(struct task *task, struct range range, int32_t advice);
MUST_CHECK int mm_sync(struct task *task, struct range range, uint32_t flags);
MUST_CHECK int mm_residency(struct task *task, struct range range, guest_addr vector);

/*
 * Locks are counted against RLIMIT_MEMLOCK and fault their pages in, but the host may still swap those out.
 */
bool task_may_lock_memory(const struct task *task);
MUST_CHECK int mm_lock(struct task *task, struct range range, bool lazily);
MUST_CHECK int mm_unlock(struct task *task, struct range range);
MUST_CHECK int mm_lock_all(struct task *task, uint32_t flags);
void mm_unlock_all(struct task *task);

/* mbind */
MUST_CHECK int mm_set_policy(struct task *task, struct range range, struct memory_policy policy);
