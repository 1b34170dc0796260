#include "platform/ptrace/x86_64/tracee.h"

#include <elf.h>
#include <linux/audit.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "base/host.h"
#include "base/math.h"
#include "platform/stub/layout.h"
#include "platform/stub/template.h"
#include "platform/x86_64/trap.h"

#define SYSCALL_STOP (SIGTRAP | 0x80)
/* ptrace's format has room for state that a stub never has, such as AMX's. */
#define MAX_XSAVE_BYTES 16384
#define END_MAGIC_BYTES 4

enum {
	VECTOR_DIVIDE,
	VECTOR_DEBUG,
	VECTOR_BREAKPOINT = 3,
	VECTOR_OPCODE = 6,
	VECTOR_PROTECTION = 13,
	VECTOR_PAGE,
	VECTOR_SIMD = 19
};

static size_t xsave_bytes;

static int tracee_resume(struct tracee *tracee, int request)
{
	/* If the stub has been killed, this fails and the wait ends with its reaping. */
	if (!tracee->base.reaped)
		host_call(SYS_ptrace, request, tracee->base.pid, 0, 0);
	tracee->stopped = false;
	return stub_await(&tracee->base, &tracee->stopped);
}

static int tracee_request(const struct platform_thread *thread, int request, uintptr_t address,
                          const void *data)
{
	return thread->reaped ? -ESRCH : host_call(SYS_ptrace, request, thread->pid, address, data);
}

/* ptrace does not tell, so it follows from the signal. */
static uint64_t fault_vector(const struct trap *trap)
{
	switch (trap->signal) {
	case SIGFPE:
		return trap->code == FPE_INTDIV ? VECTOR_DIVIDE : VECTOR_SIMD;
	case SIGTRAP:
		return trap->code == SI_KERNEL ? VECTOR_BREAKPOINT : VECTOR_DEBUG;
	case SIGILL:
		return VECTOR_OPCODE;
	default:
		return trap->code == SI_KERNEL ? VECTOR_PROTECTION : VECTOR_PAGE;
	}
}

int tracee_run(struct platform_thread *thread, struct registers *registers, struct trap *trap)
{
	const struct registers safe = registers_sanitised(registers);
	TRY(tracee_request(thread, PTRACE_SETREGS, 0, &safe));
	TRY(tracee_resume(tracee_of(thread), PTRACE_SYSEMU));
	TRY(tracee_request(thread, PTRACE_GETREGS, 0, registers));

	if (tracee_of(thread)->stop_signal == SYSCALL_STOP) {
		struct __ptrace_syscall_info call = {0};
		TRY(tracee_request(thread, PTRACE_GET_SYSCALL_INFO, sizeof call, &call));
		*trap = (struct trap){.kind = call.arch == AUDIT_ARCH_X86_64 ? TRAP_SYSCALL
		                                                             : TRAP_FOREIGN_SYSCALL};
		registers->orig_rax = (int32_t)registers->orig_rax;
		return 0;
	}
	siginfo_t info = {0};
	TRY(tracee_request(thread, PTRACE_GETSIGINFO, 0, &info));
	trap_from_signal(&info, registers, trap);
	if (trap->kind == TRAP_FAULT)
		trap->vector = fault_vector(trap);
	return 0;
}

long tracee_result(pid_t pid)
{
	struct registers registers = {0};
	TRY(host_call(SYS_ptrace, PTRACE_GETREGS, pid, 0, &registers));
	return registers.rax;
}

/* Runs stub code up to its breakpoint. */
static long order_run(struct platform_thread *thread, const uint8_t *label, const struct stub_call *call)
{
	const uint64_t *arguments = call->arguments;
	const struct registers start = registers_sanitised(&(struct registers){.rip = template_address(label),
	                                                                       .rax = call->number,
	                                                                       .rdi = arguments[0],
	                                                                       .rsi = arguments[1],
	                                                                       .rdx = arguments[2],
	                                                                       .r10 = arguments[3],
	                                                                       .r8 = arguments[4],
	                                                                       .r9 = arguments[5]});
	TRY(tracee_request(thread, PTRACE_SETREGS, 0, &start));

	for (;;) {
		TRY(tracee_resume(tracee_of(thread), PTRACE_CONT));
		siginfo_t info = {0};
		TRY(tracee_request(thread, PTRACE_GETSIGINFO, 0, &info));
		/* A signal that someone sent, such as a late interrupt, is dropped. */
		if (info.si_code <= 0)
			continue;
		if (info.si_signo != SIGTRAP)
			return info.si_signo == SIGSYS ? -EINVAL : -EFAULT;
		return tracee_result(thread->pid);
	}
}

long tracee_call(struct platform_thread *thread, const struct stub_call *call)
{
	return order_run(thread, stub_traced_call, call);
}

long tracee_compare_and_swap(struct platform_thread *thread, guest_addr address, uint32_t expected,
                             uint32_t desired)
{
	return order_run(thread, stub_traced_compare_and_swap,
	                 &(struct stub_call){.arguments = {address.value, expected, desired}});
}

int tracee_fpu_init(pid_t pid)
{
	uint8_t state[MAX_XSAVE_BYTES];
	struct iovec buffer = {state, sizeof state};
	TRY(host_call(SYS_ptrace, PTRACE_GETREGSET, pid, NT_X86_XSTATE, &buffer));
	xsave_bytes = buffer.iov_len;
	return xsave_bytes < sizeof state && xsave_bytes + END_MAGIC_BYTES >= platform_fpu_size() ? 0
	                                                                                          : -ENOTSUP;
}

int tracee_fpu_get(struct platform_thread *thread, void *image)
{
	struct iovec buffer = {image, align_down(platform_fpu_size() - END_MAGIC_BYTES, sizeof(uint64_t))};
	return tracee_request(thread, PTRACE_GETREGSET, NT_X86_XSTATE, &buffer);
}

int tracee_fpu_set(struct platform_thread *thread, const void *image)
{
	uint8_t state[MAX_XSAVE_BYTES];
	memset(state, 0, xsave_bytes);
	memcpy(state, image, platform_fpu_size() - END_MAGIC_BYTES);
	struct iovec buffer = {state, xsave_bytes};
	return tracee_request(thread, PTRACE_SETREGSET, NT_X86_XSTATE, &buffer);
}
