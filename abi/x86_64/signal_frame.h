/* What an x86-64 signal handler finds on its stack. */
#pragma once

#include "abi/signal.h"

#define LX_RED_ZONE_BYTES 128
#define LX_STACK_ALIGNMENT 16

#define LX_UC_FP_XSTATE 0x1
#define LX_UC_SIGCONTEXT_SS 0x2
#define LX_UC_STRICT_RESTORE_SS 0x4

/* FPU state is FXSAVE's legacy area, and XSAVE's components if that area's spare bytes say so. */
#define LX_FPU_ALIGNMENT 64
#define LX_FPU_LEGACY_BYTES 512
#define LX_FPU_SPARE_OFFSET 464
#define LX_FPU_LEGACY_FEATURES 0x3 /* x87 and SSE, in the set of components in use that follows that area */
#define LX_FPU_MAGIC_FIRST 0x46505853U
#define LX_FPU_MAGIC_LAST 0x46505845U

struct lx_fpu_description {
	uint32_t magic;
	uint32_t extended_bytes; /* with the last magic word */
	uint64_t features;
	uint32_t state_bytes;
	uint32_t padding[7];
};

struct lx_sigcontext {
	uint64_t r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip, rflags;
	uint16_t cs, gs, fs, ss;
	uint64_t error_code;
	uint64_t vector;
	lx_sigset old_mask;
	guest_addr fault_address;
	guest_addr fpu;
	uint64_t reserved[8];
};

struct lx_ucontext {
	uint64_t flags;
	guest_addr link;
	struct lx_signal_stack stack;
	struct lx_sigcontext machine;
	lx_sigset mask;
};

struct lx_signal_frame {
	uint64_t return_address;
	struct lx_ucontext context;
	struct lx_padded_siginfo info;
};
