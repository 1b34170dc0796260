/* platform.h's operations on regions. Ranges are page-aligned and lie below WORKLOAD_END. */
#pragma once

#include "platform/kvm/space.h"

MUST_CHECK int mappings_map(struct space *space, const struct platform_mapping *mapping);
MUST_CHECK int mappings_unmap(struct space *space, uint64_t start, uint64_t end);
MUST_CHECK int mappings_protect(struct space *space, uint64_t start, uint64_t end, uint32_t protection);
MUST_CHECK int mappings_move(struct space *space, uint64_t start, uint64_t end, uint64_t to);
/* Never blocks, so the caller populates a long range piece by piece. */
MUST_CHECK int mappings_advise(struct space *space, uint64_t start, uint64_t end,
                               enum platform_advice advice);
