/* What a thread finds in its processor, and keeps there while others run. */
#include <cpuid.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define EXTRA_THREADS 24
#define MAX_THREADS 200

static atomic_int arrived;
static int thread_count;

/* Spins, with no call, until every thread has come. Returns NULL if its vector register is then intact. */
static void *spin_with_pattern(void *argument)
{
	uint8_t before[32];
	uint8_t after[32];
	memset(before, (int)(uintptr_t)argument, sizeof before);
	__asm__ volatile("vmovdqu %2, %%ymm9; lock incl %1;"
	                 "1: cmp %3, %1; jl 1b;"
	                 "vmovdqu %%ymm9, %0; vzeroupper"
	                 : "=m"(after), "+m"(arrived)
	                 : "m"(before), "r"(thread_count)
	                 : "xmm9", "cc");
	return memcmp(before, after, sizeof before) != 0 ? argument : NULL;
}

TEST(more_spinning_threads_than_cores_all_run_and_keep_their_registers)
{
	if (!__builtin_cpu_supports("avx"))
		test_skip("the processor lacks AVX");
	thread_count = (int)sysconf(_SC_NPROCESSORS_ONLN) + EXTRA_THREADS;
	thread_count = thread_count < MAX_THREADS ? thread_count : MAX_THREADS;
	pthread_t threads[MAX_THREADS];
	for (int i = 0; i < thread_count; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, spin_with_pattern, (void *)(i + 1L)), 0);
	for (int i = 0; i < thread_count; i++) {
		void *damaged;
		assert_int_equal(pthread_join(threads[i], &damaged), 0);
		assert_null(damaged);
	}
}

TEST(cpuid_describes_the_caches_and_the_fpu)
{
	assert_true(sysconf(_SC_LEVEL1_DCACHE_SIZE) > 0);
	assert_true(sysconf(_SC_LEVEL1_DCACHE_LINESIZE) > 0);
	assert_true(sysconf(_SC_LEVEL2_CACHE_SIZE) > 0);

	unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
	assert_true(__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_OSXSAVE));
	uint32_t enabled;
	__asm__("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
	assert_true(__get_cpuid_count(0xd, 0, &eax, &ebx, &ecx, &edx));
	assert_int_equal(enabled & ~eax, 0);
	assert_int_equal(enabled & 3, 3);
}

TEST(the_selectors_are_those_of_linux)
{
	uint16_t code, stack;
	getppid();
	__asm__ volatile("mov %%cs, %0; mov %%ss, %1" : "=r"(code), "=r"(stack));
	assert_int_equal(code, 0x33);
	assert_int_equal(stack, 0x2b);
}
