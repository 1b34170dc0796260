/* Linked with --wrap into the fuzzer's Sentry, so that programs can reach the paths that follow a failed
 * allocation. */
#include "tests/syscall-fuzz/shortage.h"

#include "base/fiber.h"
#include "base/memory.h"
#include "tests/wrap.h"

struct task;

static const struct fiber *victim;
static uint64_t countdown;

static bool is_due(void)
{
	return countdown > 0 && fiber_current() == victim && --countdown == 0;
}

WRAP(long, syscall_invoke, struct task *task, uint64_t number, const uint64_t arguments[6])
{
	if (number != SYS_fail_allocation)
		return real_syscall_invoke(task, number, arguments);
	victim = fiber_current();
	countdown = arguments[0];
	return 0;
}

WRAP(void *, malloc, size_t size)
{
	return is_due() ? NULL : real_malloc(size);
}

WRAP(void *, calloc, size_t count, size_t size)
{
	return is_due() ? NULL : real_calloc(count, size);
}

WRAP(void *, realloc, void *block, size_t size)
{
	return is_due() ? NULL : real_realloc(block, size);
}

WRAP(int, memory_charge, uint64_t bytes)
{
	return is_due() ? -ENOMEM : real_memory_charge(bytes);
}
