/* What every part of the workload's ABI builds on. */
#pragma once

#include <stdint.h>

/* An address in the workload's memory. It is a struct so that dereferencing it does not compile. */
typedef struct {
	uint64_t value;
} guest_addr;

#define GUEST_ADDR(address) ((guest_addr){(address)})
#define GUEST_OFFSET(base, bytes) GUEST_ADDR((base).value + (bytes))

#define LX_PAGE_SIZE 4096ULL

struct lx_timespec {
	int64_t seconds;
	int64_t nanoseconds;
};

struct lx_timeval {
	int64_t seconds;
	int64_t microseconds;
};

struct lx_iovec {
	guest_addr base;
	uint64_t length;
};
