/* Sizes, durations and counts as people write them. Pure; the text is distrusted. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct unit {
	const char *name; /* matched in any case; "" is what a bare number means */
	uint64_t factor;
};

/* Each ends with a NULL name. */
extern const struct unit size_units[];
extern const struct unit duration_units[];

/*
 * Each fails with -ERANGE if the result does not fit in 63 bits, -ENOENT for an unknown unit, and otherwise
 * -EINVAL. A fraction of the smallest unit is rounded up, so that a small limit never becomes 0.
 */
MUST_CHECK int quantity_size(const char *text, uint64_t *bytes);
MUST_CHECK int quantity_duration(const char *text, uint64_t *nanoseconds);
MUST_CHECK int quantity_count(const char *text, uint64_t *out);
