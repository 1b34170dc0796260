/* Frames: workloads' private pages, by physical address. A fork shares them until one side writes. */
#pragma once

#include <stdint.h>

#include "base/error.h"

MUST_CHECK int frames_init(void);

/* Returns a frame of zeros, or -ENOMEM. */
MUST_CHECK int64_t frame_new(void);
void frame_ref(uint64_t frame);
void frame_unref(uint64_t frame);
uint32_t frame_references(uint64_t frame);

/* Ends a series of the calls above. Until then, the host may not have freed frames back. */
void frames_settle(void);
