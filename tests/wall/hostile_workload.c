/* Workload code gets no host call to run: not by another ABI, by jumping into the stub, or by forging its
 * mailbox. */
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/host.h"
#include "platform/seccomp/thread.h"
#include "platform/stub/template.h"
#include "tests/wall/double.h"

#define X32_BIT 0x40000000
#define VSYSCALL_TIME 0xffffffffff600400
#define FREE_ADDRESS 0x900000

MACHINE_CODE(native_call, "syscall; int3")
MACHINE_CODE(foreign_call, "int $0x80; int3")
MACHINE_CODE(fast_foreign_call, "mov %rsp, %rbp; sysenter; int3")
MACHINE_CODE(indirect_call, "call *%rbx; int3")

static bool is_mapped(const struct workload *workload, uint64_t address)
{
	uint8_t byte;
	return platform_copy_in(platform_thread_space(workload->thread), &byte, GUEST_ADDR(address), 1) == 1;
}

SCENARIO(other_abis_trap, scenario_completes)
{
	struct workload workload = workload_new(native_call());
	workload.registers.rax = X32_BIT | SYS_munmap;
	workload.registers.rdi = DATA_ADDRESS;
	workload.registers.rsi = LX_PAGE_SIZE;
	workload_expect_syscall(&workload, X32_BIT | SYS_munmap);
	CHECK(is_mapped(&workload, DATA_ADDRESS));

	/* A host may lack either instruction, which is then a fault. */
	const struct bytes codes[] = {foreign_call(), fast_foreign_call()};
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		const uint64_t munmap_on_i386 = 91;
		workload = workload_new(codes[i]);
		workload.registers.rax = munmap_on_i386;
		workload.registers.rbx = DATA_ADDRESS;
		workload.registers.rcx = LX_PAGE_SIZE;
		CHECK(workload_run(&workload) == 0 && is_mapped(&workload, DATA_ADDRESS));
		CHECK(workload.trap.kind == TRAP_FOREIGN_SYSCALL ||
		      (workload.trap.kind == TRAP_FAULT && workload.trap.signal != SIGTRAP));
	}
}

SCENARIO(the_vsyscall_page_traps, scenario_completes)
{
	struct workload workload = workload_new(indirect_call());
	workload.registers.rbx = VSYSCALL_TIME;
	workload.registers.rdi = DATA_ADDRESS;
	CHECK(workload_run(&workload) == 0 && workload_peek(&workload, DATA_ADDRESS) == 0);
	CHECK(workload.trap.kind == TRAP_SYSCALL ? workload.registers.orig_rax == SYS_time
	                                         : workload.trap.signal == SIGSEGV);
}

static bool is_syscall_instruction(const uint8_t *code)
{
	return code[0] == 0x0f && code[1] == 0x05;
}

/* Calls that the Sentry might order, and some that it never would. */
static const struct stub_call unordered[] = {
        {SYS_mmap, {FREE_ADDRESS, LX_PAGE_SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0}},
        {SYS_mmap, {FREE_ADDRESS, LX_PAGE_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED, 3, 0}},
        {SYS_munmap, {DATA_ADDRESS, LX_PAGE_SIZE}},
        {SYS_clone, {STUB_CLONE_FLAGS}},
        {SYS_getrandom, {DATA_ADDRESS, 64}},
        {SYS_futex, {DATA_ADDRESS, FUTEX_WAKE, 1}},
        {SYS_pread64, {3, DATA_ADDRESS, 64}},
};

static void nothing_ran(const struct workload *witness)
{
	CHECK(!is_mapped(witness, FREE_ADDRESS) && workload_peek(witness, DATA_ADDRESS) == 0);
}

SCENARIO(jumping_into_the_stub_runs_nothing, on_stubs)
{
	unsigned sites = 0;
	for (const uint8_t *site = stub_code; (uintptr_t)site + 1 < (uintptr_t)stub_code_end; site++) {
		if (!is_syscall_instruction(site))
			continue;
		sites++;
		for (size_t i = 0; i < ARRAY_SIZE(unordered); i++) {
			struct workload workload = workload_new(native_call());
			const struct workload witness = witness_new(&workload);
			registers_load(&workload.registers, &unordered[i]);
			workload.registers.rip = template_address(site);
			/* It dies, or the call comes to the Sentry like any other. */
			if (workload_run(&workload) != -ESRCH) {
				CHECK(workload.trap.kind == TRAP_SYSCALL &&
				      workload.registers.orig_rax == unordered[i].number);
				CHECK(!stub_has_stray(workload.thread));
			}
			nothing_ran(&witness);
			platform_thread_free(workload.thread);
			platform_thread_free(witness.thread);
		}
	}
	CHECK(sites > 0);
}

/* Plays the stub's other thread, which rewrites an order between its being written and read. */
static struct mailbox *forged_mailbox;
static size_t forged_argument;

static void order_forge(UNUSED void *argument)
{
	forged_mailbox->arguments[forged_argument] ^= forged_argument == 2 ? PROT_WRITE : LX_PAGE_SIZE;
}

SCENARIO(a_rewritten_order_is_not_approved, on_seccomp)
{
	for (forged_argument = 0; forged_argument < ARRAY_SIZE(unordered[0].arguments); forged_argument++) {
		const struct workload workload = workload_new(native_call());
		const struct workload witness = witness_new(&workload);
		forged_mailbox = seccomp_thread_of(workload.thread)->mailbox;
		/* It runs once this fiber has parked, and before the answer to the stub's ring is sent. */
		struct fiber *forger;
		CHECK(fiber_new(order_forge, NULL, &forger) == 0);
		fiber_wake(forger);
		CHECK(stub_backend->call(workload.thread, &unordered[0]) == -ESRCH);
		nothing_ran(&witness);
	}
}

static void clone_forge(UNUSED void *argument)
{
	forged_mailbox->child_token ^= 1;
}

/* The child is never admitted, so only its process group can lead to it. double_run sees that it is gone. */
SCENARIO(a_child_that_hides_dies_with_its_parent, on_seccomp)
{
	const struct workload workload = workload_new(native_call());
	forged_mailbox = seccomp_thread_of(workload.thread)->mailbox;
	struct fiber *forger;
	CHECK(fiber_new(clone_forge, NULL, &forger) == 0);
	fiber_wake(forger);
	workload_later(&workload, platform_thread_doom);

	struct platform_thread *child;
	CHECK(platform_thread_clone(workload.thread, false, &child) == -ESRCH);
	siginfo_t ignored;
	while (host_call(SYS_waitid, P_PGID, workload.thread->pid, &ignored, WEXITED | WNOHANG | WNOWAIT,
	                 NULL) != -ECHILD)
		fiber_yield();
}

_Static_assert(MAILBOX_SPINS == 4 && MAILBOX_BELL == 168, "the offsets below");

/* Writes over the slot of the mailbox at rbx, but for how its stub waits, and makes a call. */
MACHINE_CODE(scribbling, "mov %rbx, %rdi; and $-0x4000, %rdi; mov $0x4000, %ecx; mov $0xa5, %al; rep stosb;"
                         "movl $0, 4(%rbx); movq $0, 168(%rbx); mov $1000, %eax; syscall; int3")

SCENARIO(a_scribbled_mailbox_harms_only_its_thread, on_seccomp)
{
	struct workload workload = workload_new(scribbling());
	workload.registers.rbx = slot_mailbox_address(seccomp_thread_of(workload.thread)->slot);
	workload_expect_syscall(&workload, 1000);
	CHECK(workload_run(&workload) == -ESRCH || workload.trap.kind == TRAP_FAULT);

	struct workload other = workload_new(native_call());
	other.registers.rax = 1001;
	workload_expect_syscall(&other, 1001);
}

MACHINE_CODE(spinning, "jmp .")

SCENARIO(a_thread_that_blocks_interrupts_is_still_killed, on_seccomp)
{
	struct workload workload = workload_new(spinning());
	/* The mask that the stub resumes with lies in the frame, at the end of a ucontext. */
	const size_t mask_offset = 296;
	struct mailbox *mailbox = seccomp_thread_of(workload.thread)->mailbox;
	const uint64_t depth =
	        slot_mailbox_address(seccomp_thread_of(workload.thread)->slot) - mailbox->context;
	memset((uint8_t *)mailbox - depth + mask_offset, 0xff, sizeof(uint64_t));
	workload_later(&workload, platform_thread_doom);
	CHECK(workload_run(&workload) == -ESRCH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_other_abis_trap),
	        cmocka_unit_test(test_the_vsyscall_page_traps),
	        cmocka_unit_test(test_jumping_into_the_stub_runs_nothing),
	        cmocka_unit_test(test_a_rewritten_order_is_not_approved),
	        cmocka_unit_test(test_a_child_that_hides_dies_with_its_parent),
	        cmocka_unit_test(test_a_scribbled_mailbox_harms_only_its_thread),
	        cmocka_unit_test(test_a_thread_that_blocks_interrupts_is_still_killed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
