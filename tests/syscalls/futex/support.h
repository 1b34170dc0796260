/* What the tests of futexes share. Their waiters are child processes, so the words are in shared memory. */
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

static inline long futex(uint32_t *word, int operation, uint32_t value, uintptr_t time_or_limit,
                         uint32_t *second, uint32_t third)
{
	return syscall(SYS_futex, word, operation, value, time_or_limit, second, third);
}

static inline void *shared_page(void)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(page, MAP_FAILED);
	return page;
}
