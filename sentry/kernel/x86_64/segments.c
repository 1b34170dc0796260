#include "sentry/kernel/x86_64/segments.h"

#include "abi/x86_64/arch_prctl.h"
#include "sentry/mm/copy.h"

bool segment_base_is_valid(uint64_t base)
{
	return user_range_check(GUEST_ADDR(base), 1) == 0;
}

int segment_base_operate(struct task *caller, struct task *target, int32_t operation, uint64_t argument)
{
	const bool is_fs = operation == LX_ARCH_SET_FS || operation == LX_ARCH_GET_FS;
	uint64_t *base = is_fs ? &target->registers.fs_base : &target->registers.gs_base;
	if (operation == LX_ARCH_GET_FS || operation == LX_ARCH_GET_GS)
		return copy_out(caller, GUEST_ADDR(argument), base, sizeof *base);
	if (operation != LX_ARCH_SET_FS && operation != LX_ARCH_SET_GS)
		return -EINVAL;
	if (!segment_base_is_valid(argument))
		return -EPERM;
	*base = argument;
	return 0;
}
