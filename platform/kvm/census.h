/* What an address space has in memory. Contracts are platform.h's. */
#pragma once

#include "platform/kvm/space.h"

/* Leaves the counts of faults at zero. */
struct memory_usage census_usage(const struct space *space);
uint64_t census_footprint(const struct space *space, bool proportional);

/* Each writes a byte for every page of a range below WORKLOAD_END: enum page_state, or as mincore. */
void census_page_states(const struct space *space, uint64_t start, uint64_t end, uint8_t *states);
MUST_CHECK int census_residency(const struct space *space, uint64_t start, uint64_t end, uint8_t *vector);
