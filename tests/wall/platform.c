/* Each platform keeps platform.h's contract. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/containers.h"
#include "base/log.h"
#include "platform/stub/stub.h"
#include "tests/wall/double.h"

#define XMM0_OFFSET 160

static const struct platform_range data_page = {{DATA_ADDRESS}, LX_PAGE_SIZE};

/* Makes syscall 1000, stores its result, the word at FS and xmm0, and starts again. */
MACHINE_CODE(storing, "1: mov $1000, %eax; syscall; mov %eax, 0x101000; mov %fs:0, %eax; mov %eax, 0x101004;"
                      "movd %xmm0, 0x101008; jmp 1b")
MACHINE_CODE(spinning, "1: jmp 1b")

static void store_round(struct workload *workload, uint64_t result)
{
	workload->registers.rax = result;
	workload->registers.fs_base = CODE_ADDRESS;
	workload_expect_syscall(workload, 1000);
}

static struct workload workload_clone(const struct workload *parent, bool share_memory)
{
	struct workload child = *parent;
	CHECK(platform_thread_clone(parent->thread, share_memory, &child.thread) == 0);
	return child;
}

/* Has the thread itself take a page fault. */
static void page_touch(const struct workload *workload)
{
	const struct platform_mapping page = {
	        .range = {{0x800000}, LX_PAGE_SIZE}, .protection = PROT_READ | PROT_WRITE, .host_fd = -1};
	uint32_t found;
	CHECK(platform_map(workload->thread, &page) == 0);
	CHECK(platform_compare_and_swap(workload->thread, page.range.start, 0, 1, &found) == 0);
}

static void xmm0_set(const struct workload *workload, uint32_t value)
{
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	CHECK(platform_fpu_get(workload->thread, image) == 0);
	memcpy(image + XMM0_OFFSET, &value, sizeof value);
	CHECK(platform_fpu_set(workload->thread, (struct bytes){image, 512}) == 0);
}

SCENARIO(registers_go_in_and_out, scenario_completes)
{
	struct workload workload = workload_new(storing());
	workload.registers.r13 = 13;
	store_round(&workload, 0);
	xmm0_set(&workload, 77);
	store_round(&workload, 42);
	CHECK(workload_peek(&workload, DATA_ADDRESS) == 42);
	CHECK(workload_peek(&workload, DATA_ADDRESS + 4) == workload_peek(&workload, CODE_ADDRESS));
	CHECK(workload_peek(&workload, DATA_ADDRESS + 8) == 77);
	CHECK(workload.registers.r13 == 13 && workload.registers.fs_base == CODE_ADDRESS);
}

SCENARIO(a_bad_fpu_image_is_refused, scenario_completes)
{
	struct workload workload = workload_new(storing());
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	memset(image, 0xff, sizeof image);
	CHECK(platform_fpu_set(workload.thread, (struct bytes){image, platform_fpu_size()}) == -EINVAL);
	store_round(&workload, 0);
}

SCENARIO(a_fork_copies_and_a_thread_shares, scenario_completes)
{
	struct workload parent = workload_new(storing());
	store_round(&parent, 0);
	xmm0_set(&parent, 5);
	struct workload copy = workload_clone(&parent, false);
	struct workload thread = workload_clone(&parent, true);
	store_round(&copy, 1);
	store_round(&thread, 2);
	CHECK(workload_peek(&copy, DATA_ADDRESS) == 1 && workload_peek(&copy, DATA_ADDRESS + 8) == 5);
	CHECK(workload_peek(&parent, DATA_ADDRESS) == 2 && workload_peek(&parent, DATA_ADDRESS + 8) == 5);

	struct memory_usage usage;
	page_touch(&parent);
	platform_thread_finish(parent.thread, &usage);
	CHECK(usage.minor_faults > 0);
	struct workload grandchild = workload_clone(&thread, false);
	store_round(&grandchild, 3);
	store_round(&thread, 4);
	CHECK(workload_peek(&grandchild, DATA_ADDRESS) == 3 && workload_peek(&thread, DATA_ADDRESS) == 4);
}

SCENARIO(protection_holds_for_code_and_copies, scenario_completes)
{
	struct workload workload = workload_new(storing());
	store_round(&workload, 0);
	CHECK(platform_protect(workload.thread, data_page, PROT_READ) == 0);
	CHECK(platform_copy_out(platform_thread_space(workload.thread), data_page.start, "x", 1) == -EFAULT);
	CHECK(workload_run(&workload) == 0 && workload.trap.kind == TRAP_FAULT);
	CHECK(workload.trap.signal == SIGSEGV && workload.trap.code == SEGV_ACCERR);
	CHECK(workload.trap.address.value == DATA_ADDRESS);
}

SCENARIO(regions_move_and_words_swap, scenario_completes)
{
	struct workload workload = workload_new(storing());
	const guest_addr elsewhere = {0x900000};
	uint32_t found;
	CHECK(platform_compare_and_swap(workload.thread, data_page.start, 0, 9, &found) == 0 && found == 0);
	CHECK(platform_compare_and_swap(workload.thread, data_page.start, 0, 7, &found) == 0 && found == 9);
	CHECK(platform_move(workload.thread, data_page, elsewhere) == 0);
	CHECK(workload_peek(&workload, elsewhere.value) == 9);
	CHECK(platform_copy_in(platform_thread_space(workload.thread), &found, data_page.start, 1) ==
	      -EFAULT);
}

SCENARIO(the_stub_is_beyond_regions_and_copies, scenario_completes)
{
	struct workload workload = workload_new(storing());
	const struct platform_range stub = {{platform_address_limit()}, LX_PAGE_SIZE};
	uint8_t byte;
	CHECK(platform_protect(workload.thread, stub, PROT_READ | PROT_WRITE) == -EINVAL);
	CHECK(platform_copy_in(platform_thread_space(workload.thread), &byte, stub.start, 1) == -EFAULT);
}

SCENARIO(a_spinning_thread_is_interrupted, scenario_completes)
{
	struct workload workload = workload_new(spinning());
	workload_later(&workload, platform_thread_interrupt);
	CHECK(workload_run(&workload) == 0 && workload.trap.kind == TRAP_INTERRUPT);
	CHECK(workload.registers.rip == CODE_ADDRESS);

	page_touch(&workload);
	const struct cpu_time time = platform_thread_cpu_time(workload.thread);
	struct memory_usage usage;
	CHECK(time.user_ns + time.system_ns > 0);
	CHECK(platform_thread_memory_usage(workload.thread, &usage) == 0 && usage.minor_faults > 0);
}

SCENARIO(touched_pages_are_resident, scenario_completes)
{
	const struct workload workload = workload_new(spinning());
	uint8_t states[2];
	CHECK(platform_thread_page_states(workload.thread,
	                                  (struct platform_range){{CODE_ADDRESS}, 2 * LX_PAGE_SIZE},
	                                  states) == 0);
	CHECK(states[0] == (PAGE_RESIDENT | PAGE_EXCLUSIVE) && states[1] == 0);
}

/* Sets the carry flag, makes syscall 1000 by the entry in rbx, and stores the result with the carry added. */
MACHINE_CODE(entering,
             "1: stc; mov $1000, %eax; lea 2f(%rip), %r11; jmp *%rbx; 2: adc $0, %eax; mov %eax, 0x101000;"
             "movd %xmm0, 0x101008; jmp 1b")

static void direct_rounds(struct workload *workload)
{
	for (uint32_t round = 0; round < 5000; round++) {
		const bool changes_fpu = round % 1000 == 0;
		if (changes_fpu)
			xmm0_set(workload, round);
		store_round(workload, round);
		CHECK(workload_peek(workload, DATA_ADDRESS) == round + 1 && workload->registers.r13 == 13);
		CHECK(workload_peek(workload, DATA_ADDRESS + 8) == round - round % 1000);
	}
}

SCENARIO(a_direct_entry_is_a_syscall, scenario_completes)
{
	if (!platform_direct_entry())
		return;
	struct workload workload = workload_new(entering());
	workload.registers.rbx = platform_direct_entry();
	workload.registers.r13 = 13;
	platform_space_use_direct_entry(platform_thread_space(workload.thread));
	store_round(&workload, 0);
	struct workload thread = workload_clone(&workload, true);
	struct workload copy = workload_clone(&workload, false);
	direct_rounds(&workload);
	direct_rounds(&thread);
	CHECK(workload.registers.gs_base == 0);

	copy.registers.gs_base = DATA_ADDRESS;
	direct_rounds(&copy);
	CHECK(copy.registers.gs_base == DATA_ADDRESS);
}

SCENARIO(many_idle_threads_all_run_again, scenario_completes)
{
	static struct workload threads[200];
	threads[0] = workload_new(storing());
	for (size_t i = 1; i < ARRAY_SIZE(threads); i++)
		threads[i] = workload_clone(&threads[i - 1], true);
	for (uint32_t i = 0; i < 3 * ARRAY_SIZE(threads); i++) {
		store_round(&threads[i % ARRAY_SIZE(threads)], i);
		CHECK(i < ARRAY_SIZE(threads) || workload_peek(&threads[0], DATA_ADDRESS) == i);
	}
	struct memory_usage usage;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		platform_thread_finish(threads[i].thread, &usage);
}

SCENARIO(a_new_thread_has_nothing_of_an_ended_one, scenario_completes)
{
	struct workload parent = workload_new(storing());
	store_round(&parent, 0);
	for (uint32_t round = 1; round < 4; round++) {
		xmm0_set(&parent, round);
		struct workload thread = workload_clone(&parent, true);
		store_round(&thread, 0);
		CHECK(workload_peek(&parent, DATA_ADDRESS + 8) == round);
		xmm0_set(&thread, 99);
		platform_thread_free(thread.thread);
	}

	/* No stub may outlast the last thread, or it would keep the memory. */
	struct platform_space *space = platform_space_ref(platform_thread_space(parent.thread));
	platform_thread_free(parent.thread);
	while (stub_backend && space->references > 1)
		fiber_yield();
}

static void nothing(void)
{
}

static void test_an_unconfinable_host_is_refused(UNUSED void **state)
{
	const struct outcome outcome =
	        double_run((struct host){.refuses_namespaces = true, .lacks_landlock = true}, nothing);
	assert_int_equal(outcome.status, EXIT_OWN_FAILURE);
	assert_non_null(strstr(outcome.log, "neither Landlock nor user namespaces"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_registers_go_in_and_out),
	        cmocka_unit_test(test_a_bad_fpu_image_is_refused),
	        cmocka_unit_test(test_a_fork_copies_and_a_thread_shares),
	        cmocka_unit_test(test_protection_holds_for_code_and_copies),
	        cmocka_unit_test(test_regions_move_and_words_swap),
	        cmocka_unit_test(test_the_stub_is_beyond_regions_and_copies),
	        cmocka_unit_test(test_a_spinning_thread_is_interrupted),
	        cmocka_unit_test(test_touched_pages_are_resident),
	        cmocka_unit_test(test_a_direct_entry_is_a_syscall),
	        cmocka_unit_test(test_many_idle_threads_all_run_again),
	        cmocka_unit_test(test_a_new_thread_has_nothing_of_an_ended_one),
	        cmocka_unit_test(test_an_unconfinable_host_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
