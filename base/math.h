/* Arithmetic on sizes and offsets that come from outside. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each stores the result, of any integer type, and is true if it did not fit. */
#define add_overflows(a, b, result) __builtin_add_overflow(a, b, result)
#define subtract_overflows(a, b, result) __builtin_sub_overflow(a, b, result)
#define multiply_overflows(a, b, result) __builtin_mul_overflow(a, b, result)

/* The arguments are evaluated twice. */
#ifndef MIN
#define MIN(a, b) (((a) < (b)) ? (a) : (b))
#define MAX(a, b) (((a) > (b)) ? (a) : (b))
#endif

#define KIB 1024ULL
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* `alignment` is a power of two. */
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

/* Wraps to 0 past the last multiple of `alignment`. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

static inline bool is_aligned(uint64_t value, uint64_t alignment)
{
	return (value & (alignment - 1)) == 0;
}

static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;
	if (add_overflows(a, b, &sum))
		return b > 0 ? INT64_MAX : INT64_MIN;
	return sum;
}

/* -1, 0 or 1, as the comparison function of a tree wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
