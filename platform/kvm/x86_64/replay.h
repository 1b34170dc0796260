/*
 * The log of changed page table entries. Where the processor has no nested paging, KVM runs the guest on
 * shadow copies of its page tables, and notices only the guest's own writes to them. So before an address
 * space runs again, ring 0 rewrites each entry that the Sentry has taken something away from, with the value
 * that it has. For many entries it makes one write across two of them, on which KVM drops the whole copy.
 */
#pragma once

#include <stdint.h>

struct replay_span {
	uint64_t from;
	uint64_t to;
};

/* `retired` gets each table of replay_retire once KVM has no copy of it. */
void replay_init(void (*retired)(uint64_t *table));

void replay_note(const uint64_t *entry);
/* For a table that nothing points to any more. */
void replay_retire(const uint64_t *table);

/* The positions in the log that ring 0 is yet to go through. */
struct replay_span replay_pending(void);
/* Ring 0 has got this far on some vCPU. */
void replay_advance(uint64_t position);
