/* x86-64 signal frames. The stack pointer, and every byte of a frame that comes back, are distrusted. */
#include <string.h>

#include "abi/x86_64/signal_frame.h"
#include "base/math.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/signal/delivery.h"

/* The frame, the gap that aligns it, and the FPU state above it. */
#define FRAME_MAX_BYTES (sizeof(struct lx_signal_frame) + LX_STACK_ALIGNMENT + 8 + PLATFORM_FPU_MAX_BYTES)

#define SAVED_REGISTERS(X)                                                                                   \
	X(r8)                                                                                                \
	X(r9)                                                                                                \
	X(r10)                                                                                               \
	X(r11) X(r12) X(r13) X(r14) X(r15) X(rdi) X(rsi) X(rbp) X(rbx) X(rdx) X(rax) X(rcx) X(rsp) X(rip)

struct frame_place {
	uint64_t frame;
	uint64_t fpu;
};

static int place_frame(const struct task *task, const struct lx_sigaction *action, struct frame_place *out)
{
	const struct lx_signal_stack *alternate = &task->signals.alternate_stack;
	const bool is_nested = signal_stack_is_in_use(task);
	const bool switches = (action->flags & LX_SA_ONSTACK) && alternate->size > 0 && !is_nested;
	const uint64_t top =
	        switches ? alternate->base.value + alternate->size : task->registers.rsp - LX_RED_ZONE_BYTES;
	if (top < FRAME_MAX_BYTES + LX_FPU_ALIGNMENT)
		return -EFAULT;

	const uint64_t fpu = align_down(top - platform_fpu_size(), LX_FPU_ALIGNMENT);
	/* Aligned as if a call had just pushed the return address. */
	const uint64_t frame =
	        align_down(fpu - sizeof(struct lx_signal_frame), LX_STACK_ALIGNMENT) - sizeof(uint64_t);
	if ((is_nested || switches) && !signal_stack_contains(alternate, frame))
		return -EFAULT;
	*out = (struct frame_place){.frame = frame, .fpu = fpu};
	return 0;
}

static struct lx_ucontext context_of(const struct task *task, uint64_t fpu, lx_sigset mask)
{
	const struct registers *registers = &task->registers;
	struct lx_ucontext context = {
	        .flags = LX_UC_FP_XSTATE | LX_UC_SIGCONTEXT_SS | LX_UC_STRICT_RESTORE_SS,
	        .stack = task->signals.alternate_stack,
	        .machine.rflags = registers->rflags,
	        .machine.cs = LX_USER_CS,
	        .machine.ss = LX_USER_SS,
	        .machine.error_code = task->signals.fault_error_code,
	        .machine.vector = task->signals.fault_vector,
	        .machine.old_mask = mask,
	        .machine.fault_address = task->signals.fault_address,
	        .machine.fpu = GUEST_ADDR(fpu),
	        .mask = mask,
	};
#define SAVE(name) context.machine.name = registers->name;
	SAVED_REGISTERS(SAVE)
#undef SAVE
	return context;
}

/* Blocks, if the stack has to grow. */
static int write_to_stack(struct task *task, guest_addr address, const void *bytes, size_t length)
{
	if (copy_out(task, address, bytes, length) == 0)
		return 0;
	mm_grow_stack(task, address);
	return copy_out(task, address, bytes, length);
}

int signal_frame_push(struct task *task, const struct lx_siginfo *info, const struct lx_sigaction *action,
                      lx_sigset mask)
{
	if (!(action->flags & LX_SA_RESTORER))
		return -EFAULT;
	struct frame_place place;
	TRY(place_frame(task, action, &place));

	const struct lx_signal_frame frame = {
	        .return_address = action->restorer,
	        .context = context_of(task, place.fpu, mask),
	        .info.info = *info,
	};
	uint8_t image[FRAME_MAX_BYTES] = {0};
	const size_t fpu_offset = place.fpu - place.frame;
	memcpy(image, &frame, sizeof frame);
	TRY(platform_fpu_get(task->thread, image + fpu_offset));
	TRY(write_to_stack(task, GUEST_ADDR(place.frame), image, fpu_offset + platform_fpu_size()));
	TRY(platform_fpu_reset(task->thread));

	struct registers *registers = &task->registers;
	registers->rip = action->handler;
	registers->rsp = place.frame;
	registers->rdi = info->number;
	registers->rsi = place.frame + offsetof(struct lx_signal_frame, info);
	registers->rdx = place.frame + offsetof(struct lx_signal_frame, context);
	registers->rax = 0;
	registers->rflags &= ~(uint64_t)(LX_FLAG_DIRECTION | LX_FLAG_RESUME | LX_FLAG_TRAP);
	return 0;
}

static bool is_whole_fpu_image(struct bytes image)
{
	if (image.length != platform_fpu_size())
		return false;
	struct lx_fpu_description description;
	uint32_t last_word;
	memcpy(&description, image.data + LX_FPU_SPARE_OFFSET, sizeof description);
	memcpy(&last_word, image.data + image.length - sizeof last_word, sizeof last_word);
	return description.magic == LX_FPU_MAGIC_FIRST && last_word == LX_FPU_MAGIC_LAST;
}

static int restore_fpu(struct task *task, guest_addr address)
{
	if (!address.value)
		return platform_fpu_reset(task->thread);
	uint8_t buffer[PLATFORM_FPU_MAX_BYTES];
	struct bytes image = {buffer, TRY(mm_copy_in(task->mm, buffer, address, platform_fpu_size()))};
	if (image.length < LX_FPU_LEGACY_BYTES)
		return -EFAULT;
	if (!is_whole_fpu_image(image))
		image.length = LX_FPU_LEGACY_BYTES;
	return platform_fpu_set(task->thread, image);
}

int signal_frame_pop(struct task *task)
{
	struct registers *registers = &task->registers;
	/* The handler's return has popped what lies before the context. */
	struct lx_ucontext context;
	TRY(copy_in(task, &context, GUEST_ADDR(registers->rsp), sizeof context));

	signal_mask_set(task, context.mask);
#define RESTORE(name) registers->name = context.machine.name;
	SAVED_REGISTERS(RESTORE)
#undef RESTORE
	registers_set_flags(registers, context.machine.rflags);
	registers_set_syscall(registers, NO_SYSCALL);
	task->restart = (struct restart_block){0};
	TRY(restore_fpu(task, context.machine.fpu));
	IGNORE(signal_stack_set(task, &context.stack));
	return 0;
}
