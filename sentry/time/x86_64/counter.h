/* The processor's time-stamp counter, and its number. Shared by the Sentry and the vDSO. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* It is read after every earlier load, and before every later one. */
static inline uint64_t counter_read(void)
{
	uint32_t low, high;
	__asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}

/* Linux keeps the number in the limit of a segment. */
#define PROCESSOR_SEGMENT 0x7b
#define PROCESSOR_NUMBER_MASK 0xfffU

/* The host's number for the processor that this runs on. False if it cannot be had. */
static inline bool processor_number_read(uint32_t *out)
{
	uint32_t limit;
	bool valid;
	__asm__ volatile("lsl %2, %0" : "=r"(limit), "=@ccz"(valid) : "r"(PROCESSOR_SEGMENT));
	*out = limit & PROCESSOR_NUMBER_MASK;
	return valid;
}
