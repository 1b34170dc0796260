#include "platform/kvm/x86_64/exit.h"

#include <string.h>
#include <sys/syscall.h>

#include "platform/kvm/copy.h"
#include "platform/kvm/x86_64/exceptions.h"
#include "platform/x86_64/trap.h"

#define OPCODE_INT 0xcd
#define INT_BYTES 2
#define INT_SYSCALL 0x80
#define ERROR_IN_GATES 2
#define VSYSCALL_PAGE 0xffffffffff600000
#define VSYSCALL_SPACING 0x400

/* Makes the registers what they are after a syscall instruction that ended at `rip`. */
static void call_begin(struct registers *registers, uint64_t rip)
{
	registers->rip = rip;
	registers->rflags &= ~(uint64_t)LX_FLAG_RESUME;
	registers->orig_rax = (int32_t)registers->rax;
	registers->rax = -ENOSYS;
}

static enum exit_kind call_report(const struct guest_thread *thread, enum trap_kind kind, uint64_t rip)
{
	call_begin(thread->registers, rip);
	*thread->trap = (struct trap){.kind = kind};
	return EXIT_TRAPPED;
}

static enum exit_kind syscall_decode(const struct guest_thread *thread, unsigned number)
{
	struct registers *registers = thread->registers;
	registers->rflags = (registers->r11 & LX_FLAGS_USER) | LX_FLAGS_INITIAL;
	registers->cs = number == EXIT_SYSCALL ? LX_USER_CS : RING3_CS_32_BIT;
	return call_report(thread, number == EXIT_SYSCALL ? TRAP_SYSCALL : TRAP_FOREIGN_SYSCALL,
	                   registers->rcx);
}

static void scratch_registers_set(struct registers *registers, uint64_t rip)
{
	registers->rflags &= ~(uint64_t)LX_FLAG_RESUME;
	registers->rip = registers->rcx = rip;
	registers->r11 = registers->rflags;
}

bool mailbox_take(struct mailbox *mailbox, struct registers *out)
{
	uint32_t state = STATE_POSTED;
	if (!__atomic_compare_exchange_n(&mailbox->state, &state, STATE_TAKEN, false, __ATOMIC_ACQUIRE,
	                                 __ATOMIC_RELAXED))
		return false;
	struct registers posted = mailbox->registers;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	posted.cs = LX_USER_CS;
	posted.gs_base = 0;
	*out = registers_sanitised(&posted);
	scratch_registers_set(out, posted.rip);
	call_begin(out, posted.rip);
	return true;
}

bool mailbox_answer(struct mailbox *mailbox, const struct registers *posted, const struct registers *wanted)
{
	struct registers expected = *posted;
	expected.rax = wanted->rax;
	expected.orig_rax = wanted->orig_rax;
	if (memcmp(&expected, wanted, sizeof expected) != 0)
		return false;
	mailbox->result = wanted->rax;
	__atomic_store_n(&mailbox->state, STATE_ANSWERED, __ATOMIC_RELEASE);
	return true;
}

/* Wherever a thread stopped in the direct entry, its call has either been answered or is still to be made. */
static enum exit_kind direct_decode(const struct guest_thread *thread)
{
	struct registers *registers = thread->registers;
	struct mailbox *mailbox = thread->mailbox;
	const uint64_t at = registers->rip;
	if (mailbox && at >= ring3_address(ring3_stack_borrowed) && at < ring3_address(ring3_stack_back))
		registers->rsp = mailbox->registers.rsp;
	const bool has_posted = mailbox && at >= ring3_address(ring3_posted);
	scratch_registers_set(registers, has_posted ? mailbox->registers.rip : registers->r11);
	if (!has_posted ||
	    __atomic_exchange_n(&mailbox->state, STATE_TAKEN, __ATOMIC_RELAXED) != STATE_ANSWERED)
		return call_report(thread, TRAP_SYSCALL, registers->rip);
	registers->rax = mailbox->result;
	return EXIT_PREEMPTED;
}

/* Old static programs call these addresses, which Linux also serves from its fault handler. */
static bool vsyscall_decode(const struct guest_thread *thread)
{
	static const uint64_t numbers[] = {SYS_gettimeofday, SYS_time, SYS_getcpu};
	struct registers *registers = thread->registers;
	const uint64_t offset = registers->rip - VSYSCALL_PAGE;
	uint64_t caller;
	if (offset % VSYSCALL_SPACING != 0 || offset / VSYSCALL_SPACING >= ARRAY_SIZE(numbers) ||
	    space_copy_in(thread->space, &caller, registers->rsp, sizeof caller) != sizeof caller)
		return false;
	registers->rsp += sizeof caller;
	registers->rax = numbers[offset / VSYSCALL_SPACING];
	call_report(thread, TRAP_SYSCALL, caller);
	return true;
}

/* No gate admits `int`. Processors raise a protection fault for it, and some emulators an invalid opcode. */
static enum exit_kind exception_decode(const struct guest_thread *thread)
{
	const uint64_t rip = thread->registers->rip;
	struct trap *trap = thread->trap;
	if (trap->vector == VECTOR_PAGE_FAULT && vsyscall_decode(thread))
		return EXIT_TRAPPED;
	uint8_t code[INT_BYTES];
	if ((trap->vector != VECTOR_PROTECTION && trap->vector != VECTOR_INVALID_OPCODE) ||
	    space_copy_in(thread->space, code, rip, sizeof code) != sizeof code || code[0] != OPCODE_INT)
		return EXIT_EXCEPTION;
	if (code[1] == INT_SYSCALL)
		return call_report(thread, TRAP_FOREIGN_SYSCALL, rip + INT_BYTES);
	trap->vector = VECTOR_PROTECTION;
	trap->error_code = (uint64_t)code[1] << 3 | ERROR_IN_GATES;
	return EXIT_EXCEPTION;
}

static void state_read(const struct kvm_sync_regs *state, const struct guest_thread *thread)
{
	struct registers *registers = thread->registers;
#define COPY(name) registers->name = state->regs.name;
	GENERAL_REGISTERS(COPY)
#undef COPY
	registers->cs = state->sregs.cs.selector;
	registers->fs_base = state->sregs.fs.base;
	const bool is_mailbox = thread->mailbox && state->sregs.gs.base - MAILBOXES_ADDRESS < LX_PAGE_SIZE;
	registers->gs_base = is_mailbox ? 0 : state->sregs.gs.base;
	thread->context->ds = state->sregs.ds;
	thread->context->es = state->sregs.es;
	thread->context->fs = state->sregs.fs;
	thread->context->gs = state->sregs.gs;
}

/* Which of ring 0's ways out an address lies in, or EXIT_COUNT. */
static unsigned exit_number(uint64_t address)
{
	const uint64_t number = (address - ring0_exit_address(0)) / EXIT_BYTES;
	return number < EXIT_COUNT ? number : EXIT_COUNT;
}

static bool is_syscall_exit(unsigned number)
{
	return number == EXIT_SYSCALL || number == EXIT_SYSCALL_32_BIT;
}

static void frame_read(const struct processor *processor, unsigned vector, const struct guest_thread *thread)
{
	const struct exception_frame *frame = processor_frame(processor);
	thread->registers->rip = frame->rip;
	thread->registers->cs = (uint16_t)frame->cs;
	thread->registers->rflags = frame->rflags;
	thread->registers->rsp = frame->rsp;
	*thread->trap = (struct trap){.kind = TRAP_FAULT,
	                              .address = GUEST_ADDR(processor->run->s.regs.sregs.cr2),
	                              .vector = vector,
	                              .error_code = frame->error_code};
}

enum exit_kind exit_decode(const struct processor *processor, long result, const struct guest_thread *thread)
{
	if (result == 0 ? processor->run->exit_reason != KVM_EXIT_HLT : result != -EINTR && result != -EFAULT)
		return EXIT_BROKEN;
	if (processor_is_entering(processor))
		return EXIT_PREEMPTED;

	const struct registers *registers = thread->registers;
	state_read(&processor->run->s.regs, thread);
	const unsigned vector = registers->cs == RING0_CS ? exit_number(registers->rip) : EXIT_COUNT;
	if (vector < EXCEPTION_COUNT)
		frame_read(processor, vector, thread);

	/*
	 * An exception can come between a syscall instruction and the way out: a single step that a load of
	 * SS has put off, or a page fault where KVM runs without hardware support and stays in ring 3.
	 */
	if (is_syscall_exit(exit_number(registers->rip)))
		return syscall_decode(thread, exit_number(registers->rip));
	if (registers->cs == RING0_CS)
		return EXIT_BROKEN;
	if (registers->rip >= ring3_address(ring3_direct) && registers->rip < ring3_address(ring3_direct_end))
		return direct_decode(thread);
	return vector < EXCEPTION_COUNT ? exception_decode(thread) : EXIT_PREEMPTED;
}
