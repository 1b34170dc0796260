/* Where x86-64 keeps a syscall in the registers. All of them are distrusted. */
#pragma once

#include <stdbool.h>

#include "abi/types.h"
#include "abi/x86_64/registers.h"

#define NO_SYSCALL (-1)
#define SYSCALL_INSTRUCTION_BYTES 2

struct syscall_arguments {
	uint64_t values[6];
};

/* Linux looks at the low half alone. */
static inline int32_t registers_syscall(const struct registers *registers)
{
	return (int32_t)registers->orig_rax;
}

static inline void registers_set_syscall(struct registers *registers, int32_t number)
{
	registers->orig_rax = (int64_t)number;
}

static inline struct syscall_arguments registers_arguments(const struct registers *registers)
{
	return (struct syscall_arguments){{registers->rdi, registers->rsi, registers->rdx, registers->r10,
	                                   registers->r8, registers->r9}};
}

static inline long registers_result(const struct registers *registers)
{
	return (long)registers->rax;
}

static inline void registers_set_result(struct registers *registers, long result)
{
	registers->rax = result;
}

/* Steps back to the syscall instruction, which is to make call `number`. */
static inline void registers_repeat_syscall(struct registers *registers, int32_t number)
{
	registers->rax = (int64_t)number;
	registers->rip -= SYSCALL_INSTRUCTION_BYTES;
}

static inline guest_addr registers_instruction(const struct registers *registers)
{
	return GUEST_ADDR(registers->rip);
}

static inline guest_addr registers_stack(const struct registers *registers)
{
	return GUEST_ADDR(registers->rsp);
}

static inline void registers_set_stack(struct registers *registers, guest_addr stack)
{
	registers->rsp = stack.value;
}

static inline void registers_set_thread_pointer(struct registers *registers, uint64_t pointer)
{
	registers->fs_base = pointer;
}

/* Whether the processor traps after each instruction. */
static inline bool registers_stepping(const struct registers *registers)
{
	return registers->rflags & LX_FLAG_TRAP;
}

static inline void registers_set_stepping(struct registers *registers, bool stepping)
{
	registers->rflags = (registers->rflags & ~(uint64_t)LX_FLAG_TRAP) | (stepping ? LX_FLAG_TRAP : 0);
}

/* Takes those of `flags` that a thread may set for itself. */
static inline void registers_set_flags(struct registers *registers, uint64_t flags)
{
	registers->rflags = (registers->rflags & ~(uint64_t)LX_FLAGS_USER) | (flags & LX_FLAGS_USER);
}
