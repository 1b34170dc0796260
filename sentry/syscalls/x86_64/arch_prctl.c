/* Settings of an x86-64 thread. */
#include "abi/x86_64/arch_prctl.h"

#include "sentry/kernel/x86_64/segments.h"
#include "syscall-table/handlers.h"

long sys_arch_prctl(struct task *task, int32_t operation, uint64_t argument)
{
	/* As on a processor that cannot make CPUID fault. */
	if (operation == LX_ARCH_GET_CPUID)
		return 1;
	if (operation == LX_ARCH_SET_CPUID)
		return -ENODEV;
	return segment_base_operate(task, task, operation, argument);
}
