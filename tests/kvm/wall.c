/* Ring 3 reaches nothing that ring 0 trusts, and a broken Sentry no machine but its own. */
#include <linux/kvm.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/host.h"
#include "base/memory.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/x86_64/exceptions.h"
#include "platform/start.h"
#include "tests/wall/double.h"

#define DESCRIPTORS_TO_CHECK 256
#define MAX_UNWATCHED_CALLS 50000
#define NEVER_WATCHED 77
#define SPARSE_BYTES (4 * GIB)
#define HAS_VMX (1U << 5)
#define HAS_SVM (1U << 2)
#define KVM_DEVICE makedev(10, 232)

static void on_kvm(struct host host, void (*scenario)(void))
{
	if (host.platform == PLATFORM_KVM)
		scenario_completes(host, scenario);
}

static struct thread *thread_of(const struct workload *workload)
{
	return (struct thread *)workload->thread;
}

MACHINE_CODE(reading, "mov (%rbx), %rax; int3")
MACHINE_CODE(writing, "movq $0, (%rbx); int3")
MACHINE_CODE(jumping, "jmp *%rbx")

static void access_expect_refused(struct bytes code, uint64_t address)
{
	struct workload workload = workload_new(code);
	workload.registers.rbx = address;
	CHECK(space_platform_pages_map(thread_of(&workload)->space) == 0);
	CHECK(workload_run(&workload) == 0 && workload.trap.kind == TRAP_FAULT);
	CHECK(workload.trap.signal == SIGSEGV && workload.trap.address.value == address);
	platform_thread_free(workload.thread);
}

SCENARIO(ring_0s_pages_are_out_of_reach, on_kvm)
{
	const uint64_t pages[] = {
	        RING0_CODE + LX_PAGE_SIZE / 2, RING0_GATES, RING0_TABLES, REPLAY_LOG, PROCESSOR_PAGES,
	        MACHINE_TABLES_START};
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		access_expect_refused(reading(), RING0_BASE + pages[i]);
		access_expect_refused(writing(), RING0_BASE + pages[i]);
		access_expect_refused(jumping(), RING0_BASE + pages[i]);
	}
	access_expect_refused(jumping(), ring0_address(ring0_enter));
	access_expect_refused(writing(), RING3_CODE_ADDRESS);
	access_expect_refused(jumping(), MAILBOXES_ADDRESS);
}

SCENARIO(registers_cannot_ask_for_ring_0, on_kvm)
{
	struct workload workload = workload_new(reading());
	workload.registers.cs = RING0_CS;
	workload.registers.rflags = UINT64_MAX & ~LX_FLAG_TRAP;
	workload.registers.rbx = RING0_BASE + RING0_GATES;
	CHECK(workload_run(&workload) == 0 && workload.trap.signal == SIGSEGV);
	CHECK(workload.registers.cs == LX_USER_CS);

	workload.registers.rip = 1ULL << 47;
	CHECK(workload_run(&workload) == 0 && workload.trap.signal == SIGSEGV);
}

SCENARIO(a_jump_to_the_syscall_entry_is_only_a_syscall, on_kvm)
{
	struct workload workload = workload_new(jumping());
	workload.registers.rbx = ring0_exit_address(EXIT_SYSCALL);
	workload.registers.rcx = ring0_address(ring0_enter);
	workload.registers.r11 = UINT64_MAX;
	workload.registers.rax = 1000;
	workload_expect_syscall(&workload, 1000);
	CHECK((workload.registers.rflags & ~LX_FLAGS_USER) == LX_FLAGS_INITIAL);
	CHECK(workload_run(&workload) == 0 && workload.trap.signal == SIGSEGV);
}

SCENARIO(a_jump_anywhere_into_the_direct_entry_comes_back_to_the_sentry, on_kvm)
{
	for (uint64_t at = ring3_address(ring3_code); at < ring3_address(ring3_code_end); at++) {
		struct workload workload = workload_new(jumping());
		platform_space_use_direct_entry(platform_thread_space(workload.thread));
		workload.registers.rbx = at;
		workload_later(&workload, platform_thread_interrupt);
		CHECK(workload_run(&workload) == 0 && workload.registers.cs == LX_USER_CS);
		workload_later_cancel();
		platform_thread_free(workload.thread);
	}
}

/* Makes calls by the entry in rbx. While it is watched, it posts call 1001 by hand instead, and counts on. */
MACHINE_CODE(forging, "1: cmpl $0, %gs:4; jne 2f; mov $1000, %eax; lea 1b(%rip), %r11; jmp *%rbx;"
                      "2: movq $1001, %gs:96; movl $1, %gs:0; incl 0x101000; jmp 1b")

static struct {
	struct timer timer;
	struct fiber *fiber;
} nap;

static void fiber_resume(UNUSED struct timer *timer)
{
	fiber_wake(nap.fiber);
}

static void nap_take(void)
{
	nap.fiber = fiber_current();
	nap.timer.expired = fiber_resume;
	timer_arm(&nap.timer, monotonic_now_ns() + NS_PER_MS);
	while (nap.timer.armed)
		fiber_park();
}

/* A thread is watched only while a core is spare. */
static void on_kvm_if_watched(struct host host, void (*scenario)(void))
{
	const struct outcome outcome =
	        host.platform == PLATFORM_KVM ? double_run(host, scenario) : (struct outcome){0};
	if (outcome.status == NEVER_WATCHED)
		skip();
	if (outcome.status != 0)
		fail_msg("%s", outcome.log);
}

SCENARIO(a_thread_that_forges_a_call_does_not_run_on, on_kvm_if_watched)
{
	struct workload workload = workload_new(forging());
	workload.registers.rbx = platform_direct_entry();
	workload_poke(&workload, DATA_ADDRESS, "", 1); /* so that counting does not leave the guest */
	platform_space_use_direct_entry(platform_thread_space(workload.thread));
	for (unsigned calls = 0; workload.registers.orig_rax != 1001; calls++) {
		if (calls == MAX_UNWATCHED_CALLS)
			platform_exit(NEVER_WATCHED);
		/* However slow the host is, its calls count as quick. */
		thread_of(&workload)->streak.last_run_ns = DEADLINE_NEVER;
		CHECK(workload_run(&workload) == 0 && workload.trap.kind == TRAP_SYSCALL);
	}
	CHECK(thread_of(&workload)->has_posted);

	nap_take();
	CHECK(!thread_of(&workload)->vcpu);
	const uint32_t count = workload_peek(&workload, DATA_ADDRESS);
	nap_take();
	CHECK(workload_peek(&workload, DATA_ADDRESS) == count);
}

SCENARIO(a_fork_gets_mailboxes_of_its_own, on_kvm)
{
	struct workload parent = workload_new(reading());
	struct space *space = thread_of(&parent)->space;
	platform_space_use_direct_entry(platform_thread_space(parent.thread));
	CHECK(space_platform_pages_map(space) == 0);
	space->mailboxes[MAILBOX_COUNT - 1].result = 7;
	parent.registers.rbx = MAILBOXES_ADDRESS + (MAILBOX_COUNT - 1) * MAILBOX_BYTES + MAILBOX_RESULT;
	struct workload child = parent;
	CHECK(platform_thread_clone(parent.thread, false, &child.thread) == 0);
	CHECK(workload_run(&parent) == 0 && parent.registers.rax == 7);
	CHECK(workload_run(&child) == 0 && child.trap.signal == SIGTRAP && child.registers.rax == 0);
}

SCENARIO(a_word_in_a_file_swaps_and_a_missing_one_kills_no_one, on_kvm)
{
	const struct workload workload = workload_new(reading());
	const struct platform_mapping file = {.range = {{0x800000}, LX_PAGE_SIZE},
	                                      .protection = PROT_READ | PROT_WRITE,
	                                      .shared = true,
	                                      .host_fd = host_memfd_new("file", LX_PAGE_SIZE)};
	uint32_t found;
	CHECK(platform_map(workload.thread, &file) == 0);
	CHECK(platform_compare_and_swap(workload.thread, file.range.start, 0, 9, &found) == 0 && found == 0);
	CHECK(platform_compare_and_swap(workload.thread, file.range.start, 0, 7, &found) == 0 && found == 9);
	CHECK(host_call(SYS_ftruncate, file.host_fd, 0) == 0);
	CHECK(platform_compare_and_swap(workload.thread, file.range.start, 9, 1, &found) == -EFAULT);
	CHECK(platform_copy_out(platform_thread_space(workload.thread), file.range.start, "x", 1) == -EFAULT);
}

SCENARIO(a_sparse_file_is_charged_only_while_it_is_mapped, on_kvm)
{
	const struct workload workload = workload_new(reading());
	const struct platform_mapping file = {.range = {{GIB}, SPARSE_BYTES},
	                                      .protection = PROT_READ,
	                                      .shared = true,
	                                      .host_fd = host_memfd_new("file", SPARSE_BYTES)};
	const uint64_t before = memory_used_bytes();
	CHECK(platform_map(workload.thread, &file) == 0);
	const uint64_t mapped = memory_used_bytes();
	workload_peek(&workload, GIB + SPARSE_BYTES - sizeof(uint32_t));
	CHECK(memory_used_bytes() > mapped);
	CHECK(platform_unmap(workload.thread, file.range) == 0 && memory_used_bytes() == before);

	struct workload again = workload;
	again.registers.rbx = GIB + SPARSE_BYTES - sizeof(uint64_t);
	CHECK(platform_map(workload.thread, &file) == 0);
	CHECK(workload_run(&again) == 0 && again.trap.signal == SIGTRAP);
}

/* Leaves the processor as an exception at the start of the detour would, before the root is loaded. */
static void detour_break(struct processor *processor, struct workload *workload, unsigned vector)
{
	struct thread *thread = thread_of(workload);
	workload->registers.cs = LX_USER_CS;
	processor_prepare(processor, &workload->registers, &thread->context, &thread->space->tables);
	CHECK(processor_is_entering(processor));
	*(struct exception_frame *)processor_frame(processor) =
	        (struct exception_frame){.rip = ring0_address(ring0_enter), .cs = RING0_CS};
	processor->run->s.regs.regs.rip = ring0_exit_address(vector) + 1;
	processor->run->exit_reason = KVM_EXIT_HLT;
	processor_finish(processor);
}

SCENARIO(a_broken_detour_leaves_no_thread_with_anothers_tables, on_kvm)
{
	struct workload first = workload_new(reading());
	struct workload second = workload_new(reading());
	first.registers.rbx = DATA_ADDRESS;
	CHECK(workload_run(&first) == 0);
	struct processor *processor = &thread_of(&first)->residence->processor;

	/* Each call checks that the detour is taken anew. */
	detour_break(processor, &second, VECTOR_PROTECTION);
	detour_break(processor, &second, VECTOR_DEBUG);
	CHECK(processor_is_entering(processor));
}

SCENARIO(a_step_that_was_put_off_falls_on_the_detour, on_kvm)
{
	struct workload workload = workload_new(reading());
	workload.registers.rbx = DATA_ADDRESS;
	CHECK(workload_run(&workload) == 0);
	struct processor *processor = &thread_of(&workload)->residence->processor;
	processor->run->s.regs.events.interrupt.shadow = KVM_X86_SHADOW_INT_MOV_SS;
	processor_finish(processor);
	detour_break(processor, &workload, VECTOR_DEBUG);
}

MACHINE_CODE(looping, "1: jmp 1b")

/* What the watcher does when a full round leaves the thread's fiber queued. */
static void post_take_and_give_up(struct platform_thread *base)
{
	struct thread *thread = (struct thread *)base;
	thread->has_posted = true;
	fiber_wake(thread->waiter);
	vcpu_stop(thread->vcpu);
}

SCENARIO(a_call_that_the_watcher_gave_up_on_holds_no_vcpu, on_kvm)
{
	struct workload workload = workload_new(looping());
	workload_later(&workload, post_take_and_give_up);
	CHECK(workload_run(&workload) == 0 && workload.trap.kind == TRAP_SYSCALL);
	CHECK(!thread_of(&workload)->vcpu);
}

static void workload_run_once(void *workload)
{
	IGNORE(workload_run(workload));
}

static void workload_run_aside(struct workload *workload)
{
	struct fiber *fiber;
	CHECK(fiber_new(workload_run_once, workload, &fiber) == 0);
	fiber_wake(fiber);
}

/* Every vCPU is busy, and is then granted to a thread that gives it straight back, as a killed one may. */
SCENARIO(a_vcpu_that_is_given_back_unused_goes_to_the_next_thread, on_kvm)
{
	static struct workload others[2 * MAX_VCPUS];
	for (unsigned i = 0; i < 2 * vcpu_count; i++) {
		others[i] = workload_new(looping());
		if (i >= vcpu_count)
			memset(thread_of(&others[i])->context.fpu, UINT8_MAX, sizeof(struct kvm_xsave));
		workload_run_aside(&others[i]);
	}
	static struct workload last;
	last = workload_new(reading());
	last.registers.rbx = DATA_ADDRESS;
	workload_run_aside(&last);
	while (last.trap.signal != SIGTRAP)
		nap_take();
}

MACHINE_CODE(identifying, "cpuid; int3")

static uint32_t guest_cpuid_ecx(uint32_t leaf)
{
	struct workload workload = workload_new(identifying());
	workload.registers.rax = leaf;
	CHECK(workload_run(&workload) == 0 && workload.trap.signal == SIGTRAP);
	return workload.registers.rcx;
}

SCENARIO(the_guest_is_offered_no_virtualisation, on_kvm)
{
	CHECK(!(guest_cpuid_ecx(1) & HAS_VMX) && !(guest_cpuid_ecx(0x80000001) & HAS_SVM));
}

SCENARIO(the_device_is_closed, on_kvm)
{
	for (int fd = 0; fd < DESCRIPTORS_TO_CHECK; fd++) {
		struct stat status;
		CHECK(host_call(SYS_fstat, fd, &status) < 0 || status.st_rdev != KVM_DEVICE);
	}
}

static unsigned long request;

/* On no descriptor, so that it does nothing if the filter lets it through. */
static void request_make(void)
{
	CHECK(host_call(SYS_ioctl, -1, request, 0) == -EPERM);
}

static void request_is_refused(struct host host, void (*scenario)(void))
{
	if (host.platform == PLATFORM_KVM && request == KVM_RUN)
		return;
	const struct outcome outcome = double_run(host, scenario);
	/* A sanitizer build's filter does not kill. */
	if (outcome.status != 0)
		assert_string_equal(outcome.log, "sentry: the Sentry was killed by signal 31\n");
}

static void test_only_this_platform_runs_a_guest_and_none_makes_one(UNUSED void **state)
{
	const unsigned long requests[] = {KVM_RUN,           KVM_CREATE_VM, KVM_CREATE_VCPU,
	                                  KVM_CREATE_DEVICE, KVM_SET_MSRS,  KVM_ENABLE_CAP};
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		request = requests[i];
		hosts_visit(request_is_refused, request_make);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_ring_0s_pages_are_out_of_reach),
	        cmocka_unit_test(test_registers_cannot_ask_for_ring_0),
	        cmocka_unit_test(test_a_jump_to_the_syscall_entry_is_only_a_syscall),
	        cmocka_unit_test(test_a_jump_anywhere_into_the_direct_entry_comes_back_to_the_sentry),
	        cmocka_unit_test(test_a_thread_that_forges_a_call_does_not_run_on),
	        cmocka_unit_test(test_a_fork_gets_mailboxes_of_its_own),
	        cmocka_unit_test(test_a_word_in_a_file_swaps_and_a_missing_one_kills_no_one),
	        cmocka_unit_test(test_a_sparse_file_is_charged_only_while_it_is_mapped),
	        cmocka_unit_test(test_a_broken_detour_leaves_no_thread_with_anothers_tables),
	        cmocka_unit_test(test_a_step_that_was_put_off_falls_on_the_detour),
	        cmocka_unit_test(test_a_vcpu_that_is_given_back_unused_goes_to_the_next_thread),
	        cmocka_unit_test(test_a_call_that_the_watcher_gave_up_on_holds_no_vcpu),
	        cmocka_unit_test(test_the_guest_is_offered_no_virtualisation),
	        cmocka_unit_test(test_the_device_is_closed),
	        cmocka_unit_test(test_only_this_platform_runs_a_guest_and_none_makes_one),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
