#include "platform/seccomp/x86_64/frame.h"

#include <asm/hwcap2.h>
#include <cpuid.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/host.h"
#include "base/shared_memory.h"
#include "platform/stub/template.h"
#include "platform/x86_64/fpu.h"
#include "platform/x86_64/trap.h"

#define CACHE_LINE_BYTES 64
#define STACK_BYTES (MAILBOX_IN_SLOT - SIGNAL_STACK)
#define ACTION_HAS_RESTORER 0x04000000
#define CONTEXT_HAS_XSAVE_AND_SS 7

#define SIGNAL_BIT(number) (1ULL << ((number)-1))
#define HANDLED_SIGNALS                                                                                      \
	(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) |                \
	 SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(STUB_INTERRUPT_SIGNAL))

/* X(name): the registers at the start of a sigcontext, in order. */
// clang-format off
#define CONTEXT_REGISTERS(X) \
	X(r8) X(r9) X(r10) X(r11) X(r12) X(r13) X(r14) X(r15) X(rdi) X(rsi) X(rbp) X(rbx) X(rdx) X(rax) X(rcx) \
	X(rsp) X(rip) X(rflags)
// clang-format on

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

_Static_assert(DIRECT_CONTEXT + sizeof(struct context) <= PARCEL_HINTS &&
                       PARCEL_OUTPUT - DIRECT_FPU >= PLATFORM_FPU_MAX_BYTES,
               "the direct frame fits");
_Static_assert(MAILBOX_BYTES % 64 == 0, "the frame's layout holds below a 64-byte boundary");

bool frame_is_supported(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

uint64_t frame_direct_entry(void)
{
	static int has_rorx = -1;
	unsigned ignored;
	unsigned features = 0;
	if (has_rorx < 0)
		has_rorx = __get_cpuid_count(7, 0, &ignored, &features, &ignored, &ignored) &&
		           features & bit_BMI2;
	return has_rorx ? template_address(stub_direct) : 0;
}

int frame_handlers_install(uint64_t address)
{
	const stack_t stack = {.ss_sp = (void *)(address - STACK_BYTES), .ss_size = STACK_BYTES};
	TRY(host_call(SYS_sigaltstack, &stack, NULL));

	const uint64_t all = UINT64_MAX;
	TRY(host_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all));
	/* The handler never returns, but the host insists on a restorer. */
	const uint64_t handler = template_address(stub_on_signal);
	const uint64_t action[] = {handler, SA_SIGINFO | SA_ONSTACK | SA_RESTART | ACTION_HAS_RESTORER,
	                           handler, all};
	for (int number = 1; number <= SIGSYS; number++)
		if (HANDLED_SIGNALS & SIGNAL_BIT(number))
			TRY(host_call(SYS_rt_sigaction, number, action, NULL, sizeof all));
	return 0;
}

/* How far below the mailbox the parts of the current frame lie. */
static size_t context_depth(const struct frame *frame)
{
	return frame->direct ? MAILBOX_IN_SLOT - DIRECT_CONTEXT : fpu_frame_layout()->context_depth;
}

static size_t fpu_depth(const struct frame *frame)
{
	return frame->direct ? MAILBOX_IN_SLOT - DIRECT_FPU : fpu_frame_layout()->fpu_depth;
}

static void *below_mailbox(const struct frame *frame, size_t depth)
{
	return (uint8_t *)frame->mailbox - depth;
}

/* Writes what the host would have. A new thread has no signal stack: returning through this gives it one. */
static void context_prepare(const struct frame *frame)
{
	frame->mailbox->context = frame->address - context_depth(frame);
	*(struct context *)below_mailbox(frame, context_depth(frame)) = (struct context){
	        .flags = CONTEXT_HAS_XSAVE_AND_SS,
	        .stack_start = frame->address - STACK_BYTES,
	        .stack_bytes = STACK_BYTES,
	        .fpu = frame->address - fpu_depth(frame),
	        .blocked = ~HANDLED_SIGNALS,
	};
	fpu_image_mark(below_mailbox(frame, fpu_depth(frame)));
}

void frame_init(struct frame *frame, struct mailbox *mailbox, uint64_t address)
{
	*frame = (struct frame){.mailbox = mailbox, .address = address};
	*mailbox = (struct mailbox){.fpu_features = fpu_features()};
	context_prepare(frame);
}

static bool only_result_changed(struct frame *frame, const struct registers *registers)
{
	frame->trapped.rax = registers->rax;
	frame->trapped.orig_rax = registers->orig_rax;
	return !frame->fpu_changed && memcmp(&frame->trapped, registers, sizeof *registers) == 0;
}

uint32_t frame_write(struct frame *frame, const struct registers *registers, bool uses_direct_entry)
{
	if (frame->direct && only_result_changed(frame, registers)) {
		frame->mailbox->result = registers->rax;
		frame->mailbox->parcel_length = 0;
		return COMMAND_RETURN;
	}
	if (frame->direct)
		context_prepare(frame);

	const struct registers safe = registers_sanitised(registers);
	struct context *context = below_mailbox(frame, context_depth(frame));
#define X(name) context->name = safe.name;
	CONTEXT_REGISTERS(X)
#undef X
	context->cs = safe.cs;
	context->ss = safe.ss;
	frame->mailbox->fs_base = safe.fs_base;
	frame->mailbox->gs_base = uses_direct_entry && !safe.gs_base ? frame->address : safe.gs_base;
	return COMMAND_RESUME;
}

static void direct_entry_finish(struct registers *registers, struct trap *trap, uint64_t return_address)
{
	registers->orig_rax = (int32_t)registers->rax;
	registers->rax = -ENOSYS;
	registers->rip = registers->rcx = return_address;
	registers->r11 = registers->rflags;
	registers->cs = LX_USER_CS;
	registers->ss = LX_USER_SS;
	*trap = (struct trap){.kind = TRAP_SYSCALL};
}

static void signal_read(const struct frame *frame, struct registers *registers, struct trap *trap)
{
	struct context context;
	siginfo_t info;
	copy_once(&context, below_mailbox(frame, context_depth(frame)), sizeof context);
	copy_once(&info, below_mailbox(frame, fpu_frame_layout()->info_depth), sizeof info);
	registers->cs = context.cs;
	registers->ss = context.ss;
	trap_from_signal(&info, registers, trap);
	if (trap->kind != TRAP_FAULT)
		return;
	trap->vector = context.vector;
	trap->error_code = context.error_code;
	if (registers->rip == template_address(stub_direct_refused))
		direct_entry_finish(registers, trap, registers->r11);
}

void frame_prefetch(const struct mailbox *mailbox)
{
	const bool direct =
	        __atomic_load_n(&mailbox->context, __ATOMIC_RELAXED) % STUB_SLOT_BYTES == DIRECT_CONTEXT;
	const struct frame_layout *layout = fpu_frame_layout();
	const uint8_t *top = (const uint8_t *)mailbox;
	const uint8_t *context = top - (direct ? MAILBOX_IN_SLOT - DIRECT_CONTEXT : layout->context_depth);
	for (size_t at = offsetof(struct context, r8);
	     at < offsetof(struct context, fpu) + CACHE_LINE_BYTES * !direct; at += CACHE_LINE_BYTES)
		__builtin_prefetch(context + at);
	if (!direct)
		__builtin_prefetch(top - layout->info_depth);
	else if (__atomic_load_n(&mailbox->parcel_length, __ATOMIC_RELAXED))
		for (size_t at = 0; at < PARCEL_INPUT_BYTES; at += CACHE_LINE_BYTES)
			__builtin_prefetch(top - MAILBOX_IN_SLOT + PARCEL_INPUT + at);
}

void frame_read(struct frame *frame, struct registers *registers, struct trap *trap)
{
	struct mailbox head;
	copy_once(&head, frame->mailbox, offsetof(struct mailbox, number));
	frame->direct = head.context == frame->address - (MAILBOX_IN_SLOT - DIRECT_CONTEXT);
	frame->fpu_changed = false;
	frame->input = (struct platform_range){GUEST_ADDR(head.parcel_address), head.parcel_length};

	*registers = (struct registers){.fs_base = head.fs_base,
	                                .gs_base = head.gs_base == frame->address ? 0 : head.gs_base};
	const volatile struct context *context = below_mailbox(frame, context_depth(frame));
#define X(name) registers->name = context->name;
	CONTEXT_REGISTERS(X)
#undef X
	if (frame->direct) {
		direct_entry_finish(registers, trap, registers->rip);
		frame->trapped = *registers;
	} else {
		signal_read(frame, registers, trap);
	}
}

void frame_fpu_get(const struct frame *frame, void *image)
{
	copy_once(image, below_mailbox(frame, fpu_depth(frame)), platform_fpu_size());
}

void frame_fpu_set(struct frame *frame, const void *image)
{
	memcpy(below_mailbox(frame, fpu_depth(frame)), image, platform_fpu_size());
	frame->fpu_changed = true;
}
