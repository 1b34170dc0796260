/* An address space: areas, and the page tables that are filled from them. */
#pragma once

#include "base/fiber.h"
#include "platform/hold.h"
#include "platform/kvm/area.h"
#include "platform/kvm/x86_64/layout.h"
#include "platform/kvm/x86_64/tables.h"

struct space {
	unsigned references;
	LIST_HEAD(, thread) threads;
	struct areas areas;
	struct tables tables; /* it has no root once the last thread has gone */
	uint64_t frame_count;
	uint64_t view_page_count;
	uint64_t peak_page_count;
	/* So many more faults map one page of a file, and only after making sure that it is there. */
	unsigned careful_faults;

	bool uses_direct_entry;
	struct mailbox *mailboxes; /* NULL until one is needed */

	struct hold hold;
};

/* What an entry maps. */
enum page_kind {
	PAGE_ABSENT,
	PAGE_FIXED, /* the page of zeros, or the platform's code */
	PAGE_FRAME,
	PAGE_VIEW,
};

enum page_kind page_kind(uint64_t entry);

MUST_CHECK int space_new(struct space **out);
/* A copy that shares the parent's frames until either writes to them. */
MUST_CHECK int space_fork(struct space *parent, struct space **out);
struct space *space_ref(struct space *space);
void space_unref(struct space *space);
DEFINE_OWNED(space, space_unref)

/* Gives up all its memory, for good. */
void space_empty(struct space *space);

/* Replaces an entry. The space takes over the caller's reference to a frame, and drops the old one. */
void space_page_set(struct space *space, uint64_t *entry, uint64_t value);
/* Unmaps the pages of a range, and leaves its areas alone. */
void space_pages_drop(struct space *space, uint64_t start, uint64_t end);

/* The entry for a page of the area. It is read-only if a write has to make a copy first. */
uint64_t area_entry(const struct area *area, uint64_t physical);

/* Maps ring 3's code and the mailboxes, once. */
MUST_CHECK int space_platform_pages_map(struct space *space);
