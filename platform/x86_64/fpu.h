/* FPU images, and the host's signal frames that hold them. Images from a workload are distrusted. */
#pragma once

#include "platform/platform.h"

/* Where the host puts the parts of a signal frame, counted down from the top of a 64-byte aligned stack. */
struct frame_layout {
	size_t context_depth;
	size_t info_depth;
	size_t fpu_depth;
};

/* Learns the formats from a signal to itself. */
MUST_CHECK int fpu_init(void);

const struct frame_layout *fpu_frame_layout(void);

/* The XSAVE components in an image. */
uint64_t fpu_features(void);

/* Each writes platform_fpu_size() bytes, or none on failure. */
void fpu_image_reset(void *image);
MUST_CHECK int fpu_image_import(void *image, struct bytes source);

/* Turns plain XSAVE state into an image. */
void fpu_image_mark(void *image);
