#include "platform/kvm/x86_64/run.h"

#include "platform/kvm/fault.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/watcher.h"
#include "platform/kvm/x86_64/exceptions.h"
#include "platform/kvm/x86_64/exit.h"
#include "platform/x86_64/trap.h"

/* KVM may fail to find a page just as another thread unmaps it, but not time after time. */
#define MAX_UNEXPLAINED_FAILURES 3

static bool is_canonical(uint64_t address)
{
	return (uint64_t)((int64_t)(address << 16) >> 16) == address;
}

static void mailbox_assign(struct thread *thread, struct registers *entering)
{
	const unsigned number = thread->vcpu->number;
	struct space *space = thread->space;
	if (!space->uses_direct_entry || entering->gs_base || number >= MAILBOX_COUNT ||
	    space_platform_pages_map(space) < 0)
		return;
	thread->mailbox = &space->mailboxes[number];
	thread->mailbox->state = STATE_TAKEN;
	entering->gs_base = MAILBOXES_ADDRESS + number * sizeof(struct mailbox);
}

static void guest_enter(struct thread *thread, const struct registers *registers)
{
	struct registers entering = *registers;
	mailbox_assign(thread, &entering);
	processor_prepare(&thread->vcpu->processor, &entering, &thread->context, &thread->space->tables);
	scheduler_enter(thread);
}

/* True if the thread is now running, without having left the guest since its last call. */
static bool guest_answer(struct thread *thread, const struct registers *registers)
{
	if (!thread->has_posted)
		return false;
	thread->has_posted = false;
	if (!vcpu_is_outside(thread->vcpu) && mailbox_answer(thread->mailbox, &thread->posted, registers))
		return true;
	scheduler_release(thread);
	return false;
}

static enum exit_kind page_fault_serve(struct thread *thread, struct trap *trap)
{
	const uint64_t address = trap->address.value;
	const int result = fault_resolve(thread->space, address, page_fault_access(trap->error_code));
	thread->fault_count += result == 0;
	if (result == 0 || result == -ENOMEM)
		return result == 0 ? EXIT_PREEMPTED : EXIT_BROKEN;
	*trap = page_fault_trap(address, trap->error_code, result);
	return EXIT_TRAPPED;
}

static enum exit_kind exception_serve(struct thread *thread, const struct registers *registers,
                                      struct trap *trap)
{
	if (trap->vector == VECTOR_PAGE_FAULT)
		return page_fault_serve(thread, trap);
	if (trap->vector == VECTOR_X87 || trap->vector == VECTOR_SIMD)
		scheduler_evict(thread, true);
	*trap = exception_trap(trap->vector, trap->error_code, registers, thread->context.fpu);
	return EXIT_TRAPPED;
}

/* Blocks until the thread has posted a call or left the guest. */
static enum exit_kind guest_await(struct thread *thread, struct registers *registers, struct trap *trap,
                                  unsigned *failures)
{
	watcher_review(thread);
	scheduler_await(thread);
	const struct guest_thread guest = {thread->space, registers, &thread->context, thread->mailbox, trap};
	if (thread->has_posted) {
		*registers = thread->posted;
		*trap = (struct trap){.kind = TRAP_SYSCALL};
		/* The watcher has given up on it, and would not take the vCPU from a call that blocks. */
		if (vcpu_is_outside(thread->vcpu))
			scheduler_release(thread);
		return EXIT_TRAPPED;
	}

	watcher_note_exit(thread);
	const long result = thread->vcpu->result;
	const enum exit_kind kind =
	        result == -ECANCELED ? EXIT_PREEMPTED : exit_decode(&thread->vcpu->processor, result, &guest);
	scheduler_release(thread);
	if (result == -EFAULT && !fault_retrace(thread->space) && ++*failures > MAX_UNEXPLAINED_FAILURES)
		return EXIT_BROKEN;
	return kind == EXIT_EXCEPTION ? exception_serve(thread, registers, trap) : kind;
}

static enum exit_kind guest_step(struct thread *thread, struct registers *registers, struct trap *trap,
                                 unsigned *failures)
{
	*registers = registers_sanitised(registers);
	if (guest_answer(thread, registers))
		return guest_await(thread, registers, trap, failures);

	/* Ring 0 would fault on its way there. */
	if (!is_canonical(registers->rip) ||
	    (registers->cs == RING3_CS_32_BIT && registers->rip > UINT32_MAX)) {
		*trap = exception_trap(VECTOR_PROTECTION, 0, registers, NULL);
		return EXIT_TRAPPED;
	}
	const int result = scheduler_acquire(thread);
	if (result < 0)
		return result == -EINTR ? EXIT_PREEMPTED : EXIT_BROKEN;
	guest_enter(thread, registers);
	return guest_await(thread, registers, trap, failures);
}

int guest_run(struct thread *thread, struct registers *registers, struct trap *trap)
{
	watcher_note_run(thread);
	enum exit_kind kind = EXIT_PREEMPTED;
	for (unsigned failures = 0; kind == EXIT_PREEMPTED && !thread->interrupted && !thread->dead;)
		kind = guest_step(thread, registers, trap, &failures);
	watcher_note_trap(thread);

	if (kind == EXIT_BROKEN)
		thread_kill(thread);
	if (kind == EXIT_PREEMPTED)
		*trap = (struct trap){.kind = TRAP_INTERRUPT};
	return thread->dead ? -ESRCH : 0;
}

int guest_compare_and_swap(struct thread *thread, uint64_t address, uint32_t expected, uint32_t desired,
                           uint32_t *found)
{
	TRY(space_platform_pages_map(thread->space));
	/* With a GS base of its own it gets no mailbox, where another thread could post in its name. */
	struct registers registers = {.rip = ring3_address(ring3_compare_and_swap),
	                              .rdi = address,
	                              .rax = expected,
	                              .rdx = desired,
	                              .gs_base = LX_PAGE_SIZE};
	struct trap trap;
	TRY(guest_run(thread, &registers, &trap));
	if (registers.rip != ring3_address(ring3_swapped))
		return -EFAULT;
	*found = registers.rax;
	return 0;
}
