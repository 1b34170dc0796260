/* The host calls that a stub may make reach no further than they must: futexes, and transfers to files. */
#include <linux/futex.h>
#include <sys/mman.h>

#include "base/host.h"
#include "platform/seccomp/thread.h"
#include "platform/stub/bells.h"
#include "platform/stub/template.h"
#include "tests/wall/double.h"

#define FILE_WORD 0x656c6966U
#define MEMORY_WORD 0x6f6d656dU
#define LOW_HALF_BYTES (1ULL << 32)

MACHINE_CODE(native_call, "syscall; int3")

/* The stub's `syscall; int3`, with registers of the workload's own. */
static int stub_enter(struct workload *workload, const struct stub_call *call)
{
	registers_load(&workload->registers, call);
	workload->registers.rip = template_address(stub_traced_call);
	return workload_run(workload);
}

/* A traced workload's calls never reach the filter, but a broken Sentry's orders do. */
static bool filter_passes(struct stub_call call)
{
	struct workload workload = workload_new(native_call());
	if (stub_backend == &ptrace_backend)
		return stub_backend->call(workload.thread, &call) != -EINVAL;
	CHECK(stub_enter(&workload, &call) == 0);
	return workload.trap.kind != TRAP_SYSCALL;
}

static uint64_t bells_address(void)
{
	return platform_address_limit() + STUB_BELLS;
}

SCENARIO(a_futex_is_a_bell, on_stubs)
{
	const uint64_t bells = bells_address();
	const uint64_t inside[] = {bells, bells + STUB_BELLS_BYTES - sizeof(uint32_t)};
	for (size_t i = 0; i < ARRAY_SIZE(inside); i++)
		CHECK(filter_passes((struct stub_call){SYS_futex, {inside[i], FUTEX_WAKE, 1}}) ==
		      bells_exist());

	const uint64_t outside[] = {DATA_ADDRESS, bells - sizeof(uint32_t), bells + STUB_BELLS_BYTES,
	                            bells - LOW_HALF_BYTES};
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++) {
		CHECK(!filter_passes((struct stub_call){SYS_futex, {outside[i], FUTEX_WAKE, 1}}));
		CHECK(!filter_passes((struct stub_call){SYS_futex, {outside[i], FUTEX_WAIT, 1}}));
	}
}

/* The others take a second address, which the filter does not check, or name a thread. */
SCENARIO(a_futex_is_a_plain_wait_or_wake, on_stubs)
{
	const uint64_t bells = bells_address();
	const struct stub_call refused[] = {
	        {SYS_futex, {bells, FUTEX_REQUEUE, 1, 0, DATA_ADDRESS}},
	        {SYS_futex, {bells, FUTEX_WAKE_OP, 1, 0, DATA_ADDRESS}},
	        {SYS_futex, {bells, FUTEX_TRYLOCK_PI, 1}},
	};
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		CHECK(!filter_passes(refused[i]));
}

/* A futex there would then be one of that file's, on which a host program may be waiting. */
SCENARIO(no_file_can_take_the_place_of_the_bells, on_seccomp)
{
	if (!bells_exist())
		return;
	const int file = host_memfd_new("file", STUB_BELLS_BYTES);
	const uint64_t places[] = {SENTRY_BELLS_ADDRESS, bells_address()};
	const struct workload workload = workload_new(native_call());
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const struct stub_call calls[] = {
		        {SYS_mmap, {places[i], STUB_BELLS_BYTES, PROT_READ, MAP_SHARED | MAP_FIXED, file}},
		        {SYS_munmap, {places[i], STUB_BELLS_BYTES}},
		};
		for (const struct stub_call *call = calls; call < calls + ARRAY_SIZE(calls); call++) {
			const uint64_t *with = call->arguments;
			CHECK((places[i] == SENTRY_BELLS_ADDRESS
			               ? host_call(call->number, with[0], with[1], with[2], with[3], with[4])
			               : stub_backend->call(workload.thread, call)) == -EPERM);
		}
	}
	const struct stub_call omit = {SYS_madvise, {bells_address(), STUB_BELLS_BYTES, MADV_DONTFORK}};
	CHECK(stub_backend->call(workload.thread, &omit) == -ESRCH);
}

SCENARIO(the_stubs_calls_trap_in_other_code, scenario_completes)
{
	const struct stub_call calls[] = {
	        {SYS_futex, {bells_address(), FUTEX_WAKE, 1}},
	        {.number = SYS_getppid},
	        {.number = SYS_rt_sigreturn},
	};
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		struct workload workload = workload_new(native_call());
		registers_load(&workload.registers, &calls[i]);
		workload_expect_syscall(&workload, calls[i].number);
	}
}

/* A word of memory and a word of a file, which differ until a transfer runs. */
struct pair {
	struct workload workload;
	struct workload witness;
	int file;
};

static void pair_reset(const struct pair *pair)
{
	CHECK(host_call(SYS_pwrite64, pair->file, &(uint32_t){FILE_WORD}, sizeof(uint32_t), 0) > 0);
	workload_poke(&pair->witness, DATA_ADDRESS, &(uint32_t){MEMORY_WORD}, sizeof(uint32_t));
}

static struct pair pair_new(void)
{
	struct pair pair = {.workload = workload_new(native_call()), .file = host_memfd_new("file", 0)};
	pair.witness = witness_new(&pair.workload);
	pair_reset(&pair);
	return pair;
}

static bool pair_is_untouched(const struct pair *pair)
{
	uint64_t stored = 0;
	return host_call(SYS_pread64, pair->file, &stored, sizeof stored, 0) == sizeof(uint32_t) &&
	       stored == FILE_WORD && workload_peek(&pair->witness, DATA_ADDRESS) == MEMORY_WORD;
}

static long pair_transfer(const struct pair *pair, enum platform_direction direction, uint64_t address)
{
	const struct platform_transfer transfer = {direction, {{address}, sizeof(uint32_t)}, pair->file, 0};
	return platform_transfer(pair->workload.thread, &transfer);
}

SCENARIO(a_finished_transfer_cannot_be_repeated, on_stubs)
{
	for (int writes = 0; writes <= 1; writes++) {
		struct pair pair = pair_new();
		CHECK(pair_transfer(&pair, writes ? PLATFORM_TO_FILE : PLATFORM_FROM_FILE, DATA_ADDRESS) ==
		      sizeof(uint32_t));
		CHECK(!pair_is_untouched(&pair));
		pair_reset(&pair);

		const struct stub_call again = {writes ? SYS_pwrite64 : SYS_pread64,
		                                {pair.file, DATA_ADDRESS, sizeof(uint32_t)}};
		CHECK(stub_enter(&pair.workload, &again) == -ESRCH ||
		      pair.workload.trap.kind == TRAP_SYSCALL);
		CHECK(pair_is_untouched(&pair));
	}
}

SCENARIO(a_transfer_stays_below_the_stub, scenario_completes)
{
	const struct pair pair = pair_new();
	CHECK(pair_transfer(&pair, PLATFORM_TO_FILE, platform_address_limit()) < 0);
	CHECK(pair_is_untouched(&pair));
}

/* Plays the stub's other thread, between an order's being written and read. */
static void word_forge(void *word)
{
	*(uint64_t *)word ^= SYS_pread64 ^ SYS_pwrite64;
}

/* The number, which turns a read into a write, and then each argument. */
SCENARIO(a_rewritten_transfer_is_not_approved, on_seccomp)
{
	const size_t argument_count = 4;
	for (size_t word = 0; word <= argument_count; word++) {
		const struct pair pair = pair_new();
		struct mailbox *mailbox = seccomp_thread_of(pair.workload.thread)->mailbox;
		struct fiber *forger;
		CHECK(fiber_new(word_forge, word ? &mailbox->arguments[word - 1] : &mailbox->number,
		                &forger) == 0);
		fiber_wake(forger);
		CHECK(pair_transfer(&pair, PLATFORM_FROM_FILE, DATA_ADDRESS) == -ESRCH);
		CHECK(pair_is_untouched(&pair));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_a_futex_is_a_bell),
	        cmocka_unit_test(test_no_file_can_take_the_place_of_the_bells),
	        cmocka_unit_test(test_a_futex_is_a_plain_wait_or_wake),
	        cmocka_unit_test(test_the_stubs_calls_trap_in_other_code),
	        cmocka_unit_test(test_a_finished_transfer_cannot_be_repeated),
	        cmocka_unit_test(test_a_transfer_stays_below_the_stub),
	        cmocka_unit_test(test_a_rewritten_transfer_is_not_approved),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
