/*
 * Each test takes one resource until it is refused. Most bounds are the sandbox's own, so unlike the syscall
 * suites these never run natively: test_exhaustion.py runs them under --memory, --pids and ulimit -n.
 */
#pragma once

#include <stdbool.h>

#include "tests/syscalls/harness.h"

#define PAGE_BYTES 4096
/* fs.nr_open */
#define MANY_DESCRIPTORS (1 << 20)
/* Far above any bound that applies. */
#define MAX_ATTEMPTS 4000000

/* Repeats a libc call, in which `count` is the number of successes so far, until it fails. Yields that. */
#define EXHAUST(call)                                                                                        \
	({                                                                                                   \
		long count = 0;                                                                              \
		while ((long)(call) != -1)                                                                   \
			assert_true(++count < MAX_ATTEMPTS);                                                 \
		count;                                                                                       \
	})

void descriptor_limit_lift(void);
/* Closes all but stdio. */
void descriptors_close(void);
/* Asserts that programs still run, and files and pipes still work. */
void expect_life_goes_on(void);
