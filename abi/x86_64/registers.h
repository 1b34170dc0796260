/* The registers of an x86-64 thread. */
#pragma once

#include <stdint.h>

#define LX_USER_CS 0x33
#define LX_USER_SS 0x2b
#define LX_FLAGS_INITIAL 0x202
/* The flags that a thread may set for itself: CF, PF, AF, ZF, SF, TF, DF, OF, RF and AC. */
#define LX_FLAGS_USER 0x50dd5
#define LX_FLAG_TRAP 0x100
#define LX_FLAG_DIRECTION 0x400
#define LX_FLAG_RESUME 0x10000

/* Linux's user_regs_struct. */
struct registers {
	uint64_t r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi;
	uint64_t orig_rax; /* the syscall's number, or -1 outside one */
	uint64_t rip, cs, rflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
};
