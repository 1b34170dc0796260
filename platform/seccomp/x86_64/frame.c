#include "platform/seccomp/x86_64/frame.h"

#include <asm/hwcap2.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/host.h"
#include "platform/host/warden.h"
#include "platform/stub/template.h"
#include "platform/x86_64/fpu.h"
#include "platform/x86_64/trap.h"

#define STACK_BYTES (STUB_SLOT_BYTES - MAILBOX_BYTES)
#define ACTION_HAS_RESTORER 0x04000000
#define CONTEXT_HAS_XSAVE_AND_SS 7

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define HANDLED_SIGNALS                                                                                      \
	(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |                \
	 SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(STUB_INTERRUPT_SIGNAL))

/* X(name): the registers at the start of a sigcontext, in order. */
#define CONTEXT_REGISTERS(X)                                                                                 \
	X(r8)                                                                                                \
	X(r9) X(r10) X(r11) X(r12) X(r13) X(r14) X(r15) X(rdi) X(rsi) X(rbp) X(rbx) X(rdx) X(rax) X(rcx)     \
	        X(rsp) X(rip) X(rflags)

/* The host kernel's ucontext. */
struct context {
	uint64_t flags;
	uint64_t link;
	uint64_t stack_start;
	uint64_t stack_flags;
	uint64_t stack_bytes;
#define X(name) uint64_t name;
	CONTEXT_REGISTERS(X)
#undef X
	uint16_t cs, gs, fs, ss;
	uint64_t error_code;
	uint64_t vector;
	uint64_t old_mask;
	uint64_t fault_address;
	uint64_t fpu;
	uint64_t reserved[8];
	uint64_t blocked;
};

_Static_assert(MAILBOX_BYTES % 64 == 0, "the frame's layout holds below a 64-byte boundary");

bool frame_is_supported(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

int frame_handlers_install(uint64_t address)
{
	const stack_t stack = {.ss_sp = (void *)(address - STACK_BYTES), .ss_size = STACK_BYTES};
	TRY(host_call(SYS_sigaltstack, &stack, NULL));

	const uint64_t all = UINT64_MAX;
	TRY(host_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all));
	/* The handler never returns, but the host insists on a restorer. */
	const uint64_t handler = template_address(stub_on_signal);
	const uint64_t action[] = {handler, SA_SIGINFO | SA_ONSTACK | ACTION_HAS_RESTORER, handler, all};
	for (int number = 1; number <= SIGSYS; number++)
		if (HANDLED_SIGNALS & SIGNAL_BIT(number))
			TRY(host_call(SYS_rt_sigaction, number, action, NULL, sizeof all));
	return 0;
}

static struct context *context_of(const struct mailbox *mailbox)
{
	return (struct context *)((const uint8_t *)mailbox - fpu_frame_layout()->context_depth);
}

void *frame_fpu(struct mailbox *mailbox)
{
	return (uint8_t *)mailbox - fpu_frame_layout()->fpu_depth;
}

/* A new thread has no signal stack: returning through this frame gives it one. */
void frame_prepare(struct mailbox *mailbox, uint64_t address)
{
	mailbox->context = address - fpu_frame_layout()->context_depth;
	*context_of(mailbox) = (struct context){
	        .flags = CONTEXT_HAS_XSAVE_AND_SS,
	        .stack_start = address - STACK_BYTES,
	        .stack_bytes = STACK_BYTES,
	        .fpu = address - fpu_frame_layout()->fpu_depth,
	        .blocked = ~HANDLED_SIGNALS,
	};
}

void frame_write(struct mailbox *mailbox, const struct registers *registers)
{
	const struct registers safe = registers_sanitised(registers);
	struct context *context = context_of(mailbox);
#define X(name) context->name = safe.name;
	CONTEXT_REGISTERS(X)
#undef X
	context->cs = safe.cs;
	context->ss = safe.ss;
	mailbox->fs_base = safe.fs_base;
	mailbox->gs_base = safe.gs_base;
}

void frame_read(const struct mailbox *mailbox, struct registers *registers, struct trap *trap)
{
	struct context context;
	siginfo_t info;
	memcpy(&context, context_of(mailbox), sizeof context);
	memcpy(&info, (const uint8_t *)mailbox - fpu_frame_layout()->info_depth, sizeof info);
	*registers = (struct registers){
	        .cs = context.cs, .ss = context.ss, .fs_base = mailbox->fs_base, .gs_base = mailbox->gs_base};
	/* The compiler must use these copies, and not read the shared memory again. */
	__asm__ volatile("" : : "r"(&context), "r"(&info) : "memory");

#define X(name) registers->name = context.name;
	CONTEXT_REGISTERS(X)
#undef X
	trap_from_signal(&info, registers, trap);
	if (trap->kind == TRAP_FAULT) {
		trap->vector = context.vector;
		trap->error_code = context.error_code;
	}
}
