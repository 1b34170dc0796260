#include "platform/x86_64/trap.h"

#include <linux/audit.h>

#define USER32_CS 0x23
#define CODE_SECCOMP 1
/* A base beyond this is not canonical. */
#define SEGMENT_BASE_LIMIT 0x7ffffffff000ULL

static bool is_fault(int signal_number)
{
	return signal_number == SIGSEGV || signal_number == SIGBUS || signal_number == SIGFPE ||
	       signal_number == SIGILL || signal_number == SIGTRAP;
}

void trap_from_signal(const siginfo_t *info, struct registers *registers, struct trap *trap)
{
	registers->orig_rax = -1;
	*trap = (struct trap){.kind = TRAP_INTERRUPT};
	if (info->si_signo == SIGSYS && info->si_code == CODE_SECCOMP) {
		trap->kind = info->si_arch == AUDIT_ARCH_X86_64 ? TRAP_SYSCALL : TRAP_FOREIGN_SYSCALL;
		registers->orig_rax = (int64_t)info->si_syscall;
		registers->rax = -ENOSYS;
	} else if (is_fault(info->si_signo) && info->si_code > 0) {
		*trap = (struct trap){.kind = TRAP_FAULT,
		                      .signal = info->si_signo,
		                      .code = info->si_code,
		                      .address = GUEST_ADDR((uintptr_t)info->si_addr)};
	}
}

struct registers registers_sanitised(const struct registers *registers)
{
	struct registers safe = *registers;
	safe.orig_rax = -1;
	safe.rflags = (safe.rflags & LX_FLAGS_USER) | LX_FLAGS_INITIAL;
	safe.cs = safe.cs == USER32_CS ? USER32_CS : LX_USER_CS;
	safe.ss = LX_USER_SS;
	safe.ds = safe.es = safe.fs = safe.gs = 0;
	safe.fs_base = safe.fs_base < SEGMENT_BASE_LIMIT ? safe.fs_base : 0;
	safe.gs_base = safe.gs_base < SEGMENT_BASE_LIMIT ? safe.gs_base : 0;
	return safe;
}
