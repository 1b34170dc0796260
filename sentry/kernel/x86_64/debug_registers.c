#include "sentry/kernel/x86_64/debug_registers.h"

#include <string.h>

#include "abi/ptrace.h"
#include "abi/x86_64/signal_frame.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/kernel/x86_64/segments.h"

#define USER_AREA_BYTES 912
#define USER_AREA_DEBUG_OFFSET 848
#define FPU_SPARE_BYTES (LX_FPU_LEGACY_BYTES - LX_FPU_SPARE_OFFSET)

static size_t extended_state_size(void)
{
	return platform_fpu_size() - sizeof(uint32_t); /* without a signal frame's last magic word */
}

long register_set_size(uint64_t kind)
{
	if (kind == LX_NT_PRSTATUS)
		return sizeof(struct registers);
	if (kind == LX_NT_PRFPREG)
		return LX_FPU_LEGACY_BYTES;
	return kind == LX_NT_X86_XSTATE ? (long)extended_state_size() : -EINVAL;
}

long register_set_get(struct task *task, uint64_t kind, void *out)
{
	const long size = TRY(register_set_size(kind));
	if (kind == LX_NT_PRSTATUS) {
		memcpy(out, &task->registers, size);
		return size;
	}

	/* Where a signal frame describes the state, a debugger finds only which components there are. */
	TRY(platform_fpu_get(task->thread, out));
	uint8_t *spare = (uint8_t *)out + LX_FPU_SPARE_OFFSET;
	struct lx_fpu_description description;
	memcpy(&description, spare, sizeof description);
	memset(spare, 0, FPU_SPARE_BYTES);
	if (kind == LX_NT_X86_XSTATE)
		memcpy(spare, &description.features, sizeof description.features);
	return size;
}

static int put_general_registers(struct task *task, size_t offset, struct bytes values)
{
	struct registers *current = &task->registers;
	struct registers wanted = *current;
	memcpy((uint8_t *)&wanted + offset, values.data, values.length);
	if (!segment_base_is_valid(wanted.fs_base) || !segment_base_is_valid(wanted.gs_base))
		return -EIO;
	if (wanted.cs != current->cs || wanted.ss != current->ss || wanted.ds != current->ds ||
	    wanted.es != current->es || wanted.fs != current->fs || wanted.gs != current->gs) {
		LOG_UNSUPPORTED("changing the segments of a tracee");
		return -EIO;
	}

	const uint64_t flags = wanted.rflags;
	wanted.rflags = current->rflags;
	registers_set_flags(&wanted, flags);
	*current = wanted;
	return 0;
}

int register_set_put(struct task *task, uint64_t kind, struct bytes values)
{
	const size_t size = TRY(register_set_size(kind));
	if (kind == LX_NT_PRSTATUS)
		return put_general_registers(task, 0, values);
	if (values.length != size)
		return kind == LX_NT_PRFPREG ? -EINVAL : -EFAULT;

	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	TRY(platform_fpu_get(task->thread, image));
	memcpy(image, values.data, LX_FPU_SPARE_OFFSET);
	if (kind == LX_NT_PRFPREG)
		image[LX_FPU_LEGACY_BYTES] |= LX_FPU_LEGACY_FEATURES;
	else
		memcpy(image + LX_FPU_LEGACY_BYTES, values.data + LX_FPU_LEGACY_BYTES,
		       size - LX_FPU_LEGACY_BYTES);
	return platform_fpu_set(task->thread, (struct bytes){image, platform_fpu_size()});
}

static bool is_user_area_word(uint64_t offset)
{
	return is_aligned(offset, sizeof(uint64_t)) && offset < USER_AREA_BYTES;
}

int user_area_get(const struct task *task, uint64_t offset, uint64_t *out)
{
	if (!is_user_area_word(offset))
		return -EIO;
	*out = 0;
	if (offset < sizeof task->registers)
		memcpy(out, (const uint8_t *)&task->registers + offset, sizeof *out);
	return 0;
}

int user_area_put(struct task *task, uint64_t offset, uint64_t value)
{
	if (!is_user_area_word(offset))
		return -EIO;
	if (offset < sizeof task->registers)
		return put_general_registers(task, offset,
		                             (struct bytes){(const uint8_t *)&value, sizeof value});
	if (offset < USER_AREA_DEBUG_OFFSET)
		return -EIO;
	/* The debug registers are always zero, as if the processor had no breakpoint to spare. */
	if (value == 0)
		return 0;
	LOG_UNSUPPORTED("hardware breakpoints");
	return -ENOSPC;
}
