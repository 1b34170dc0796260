/* Pages of one part of the machine's memory. A few free ones are kept, and the rest go back to the host. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct pool {
	uint64_t start;
	uint32_t capacity;   /* this and the other counts are in pages */
	uint32_t used_count; /* those above were never taken */
	uint32_t *returned;  /* a stack of pages that the host has back */
	uint32_t returned_count;
	uint32_t *kept; /* a stack of pages that still hold old data */
	uint32_t kept_count;
	uint32_t kept_limit;
	/* Adjacent pages about which the host is yet to be told. */
	struct {
		uint32_t first;
		uint32_t count;
		int advice;
	} pending;
};

MUST_CHECK int pool_init(struct pool *pool, uint64_t start, uint64_t end, uint32_t kept_limit);

/* Returns the physical address of a page of zeros, or -ENOMEM. */
MUST_CHECK int64_t pool_take(struct pool *pool);
void pool_give(struct pool *pool, uint64_t physical);

/* Ends a series of takes or gives, for which the host is asked once for each run of adjacent pages. */
void pool_settle(struct pool *pool);

/* One word for each of `count` pages, zero at first, which costs memory only where it is written. */
MUST_CHECK int pool_words_new(uint64_t count, uint32_t **out);
