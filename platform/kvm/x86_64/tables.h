/*
 * Four levels of page tables. They come from a part of memory that no entry for ring 3 ever points to.
 *
 * An entry is zero or present: some processors let ring 3 read, by speculation, the host's memory at the
 * address in an absent one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define ENTRY_PRESENT (1ULL << 0)
#define ENTRY_WRITABLE (1ULL << 1)
#define ENTRY_USER (1ULL << 2)
#define ENTRY_NO_EXECUTE (1ULL << 63)
#define ENTRY_ADDRESS 0x000ffffffffff000ULL

#define TABLE_ENTRIES 512
/* What one table of the lowest level maps. */
#define TABLE_SPAN_BYTES (1ULL << 21)

struct tables {
	uint64_t *root;
	uint64_t count;
	/* Changes whenever translations become stale, and is never the same for two trees. */
	uint64_t version;
	bool may_be_in_use; /* set by whoever gives the tree to a vCPU */
};

/* `evacuate` must get every vCPU that uses the tree out of the guest. */
MUST_CHECK int tables_start(void (*evacuate)(const struct tables *tables));

MUST_CHECK int tables_init(struct tables *tables);
/* Every page has been unmapped, and its tables pruned. */
void tables_finish(struct tables *tables);

/* The entry of a page for ring 3. `protection` is PROT_READ, _WRITE and _EXEC, or none. */
uint64_t entry_make(uint64_t physical, uint32_t protection);
bool entry_allows(uint64_t entry, uint32_t access);

/* The entry for an address in the lower half, or NULL if it has no table. */
uint64_t *tables_find(const struct tables *tables, uint64_t address);
/* The same, with tables added. NULL if there are no more. */
uint64_t *tables_reach(struct tables *tables, uint64_t address);
/* The first entry in use from `*address` up to `end`, or NULL. Moves `*address` to it. */
uint64_t *tables_next(const struct tables *tables, uint64_t *address, uint64_t end);

/* `address` is a variable, which holds the start at first and then each entry's address. */
#define FOR_EACH_ENTRY(entry, tables, address, end)                                                          \
	for (uint64_t * (entry); ((entry) = tables_next(tables, &(address), end)); (address) += LX_PAGE_SIZE)

/* The only way to change an entry. When it returns, no vCPU can use what the entry no longer allows. */
void tables_set(struct tables *tables, uint64_t *entry, uint64_t value);

/* Frees the empty tables that overlap the range. */
void tables_prune(struct tables *tables, uint64_t start, uint64_t end);
