/* Call sites that are used often enough to be rewritten behave just as before. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <asm/prctl.h>

#include "tests/syscalls/harness.h"

#define HOT 500
#define PAGE 4096
#define SITES_BYTES 256

/* On a page of their own: getpid with its number in a mov, a way into the middle of that, and any call. */
__asm__(".text\n.balign 4096\n"
        "sites: .skip 64, 0xcc\n"
        "constant_site: mov $39, %eax\n"
        "constant_site_middle: syscall; ret\n"
        ".balign 16, 0xcc\n"
        "through_middle: mov %edi, %eax; jmp constant_site_middle\n"
        ".balign 16, 0xcc\n"
        "variable_site: mov %edi, %eax; mov %rsi, %rdi; xor %esi, %esi; syscall; ret\n"
        "variable_site_end: .balign 16, 0xcc\n"
        /* The NOP after the first return is where a failure goes. */
        "negating_site: mov %edi, %eax; xchg %esi, %edi; syscall; test %eax, %eax; js 1f; ret\n"
        "1: .byte 0x0f, 0x1f, 0x44, 0, 0\n"
        "neg %rax; ret\n"
        ".balign 16, 0xcc\n"
        /* The second call returns into a NOP. */
        "first_of_two_sites: mov %edi, %eax; syscall\n"
        "second_of_two_sites: mov %edi, %eax; syscall; .byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; ret\n"
        ".balign 4096, 0xcc\n");
extern uint8_t sites[], variable_site_end[];
long constant_site(void);
long through_middle(long number);
long variable_site(long number, long argument);
long negating_site(long number, long argument);
long first_of_two_sites(long number);
long second_of_two_sites(long number);

static void sites_heat(void)
{
	const pid_t pid = getpid();
	for (int i = 0; i < HOT; i++) {
		assert_int_equal(constant_site(), pid);
		assert_int_equal(variable_site(SYS_close, -1), -EBADF);
	}
}

TEST(a_jump_to_the_syscall_itself_keeps_its_number)
{
	sites_heat();
	for (int i = 0; i < HOT; i++)
		assert_int_equal(through_middle(SYS_getppid), getppid());
	sites_heat();
}

TEST(padding_that_is_jumped_to_still_runs)
{
	for (int i = 0; i < HOT; i++)
		assert_int_equal(negating_site(SYS_close, -1), EBADF);
}

TEST(padding_after_another_hot_site_still_runs)
{
	const pid_t pid = getpid();
	for (int i = 0; i < HOT; i++)
		assert_int_equal(second_of_two_sites(SYS_getpid), pid);
	for (int i = 0; i < HOT; i++)
		assert_int_equal(first_of_two_sites(SYS_getpid), pid);
}

TEST(registers_flags_and_the_red_zone_survive)
{
	for (long i = 0; i < HOT; i++) {
		long values[6] = {i, i + 1, i + 2, i + 3, i + 4, i + 5};
		double vector = (double)i;
		bool carry;
		__asm__ volatile("sub $256, %%rsp; mov %[zone], -8(%%rsp); stc; mov $110, %%eax; syscall;"
		                 "setc %[carry]; mov -8(%%rsp), %[zone]; add $256, %%rsp"
		                 : "+b"(values[0]), "+d"(values[1]), "+S"(values[2]), "+D"(values[3]),
		                   "+r"(values[4]), [zone] "+r"(values[5]), "+x"(vector), [carry] "=&r"(carry)
		                 :
		                 : "rax", "rcx", "r11", "memory", "cc");
		for (int k = 0; k < 6; k++)
			assert_int_equal(values[k], i + k);
		assert_true(carry && vector == (double)i);
	}
}

static atomic_int signals_seen;
static atomic_bool seen_astray;

/* The loop that this interrupts runs only this program's own code. */
static void signal_check_place(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	extern const char __executable_start[], etext[];
	const uintptr_t place = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	if (signals_seen < HOT && (place < (uintptr_t)__executable_start || place > (uintptr_t)etext))
		seen_astray = true;
	signals_seen++;
}

TEST(signals_arrive_in_the_programs_own_code)
{
	const pid_t pid = getpid();
	OK(sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = signal_check_place, .sa_flags = SA_SIGINFO},
	             NULL));
	signals_seen = HOT;
	OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL));
	bool all_right = true;
	for (signals_seen = 0; signals_seen < HOT;)
		all_right &= constant_site() == pid && variable_site(SYS_close, -1) == -EBADF;
	assert_true(all_right);
	assert_false(seen_astray);
}

static atomic_bool stop;

static void *sites_hammer(void *unused)
{
	do
		sites_heat();
	while (!stop);
	return unused;
}

TEST(threads_run_on_while_sites_change)
{
	pthread_t threads[3];
	for (int i = 0; i < 3; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, sites_hammer, NULL), 0);
	for (int round = 0; round < 6; round++) {
		sites_heat();
		OK(mprotect(sites, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
		OK(mprotect(sites, PAGE, PROT_READ | PROT_EXEC));
	}
	stop = true;
	for (int i = 0; i < 3; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

TEST(a_program_that_edits_its_code_finds_it_unchanged)
{
	uint8_t before[SITES_BYTES];
	memcpy(before, sites, sizeof before);
	sites_heat();
	OK(mprotect(sites, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
	assert_memory_equal(sites, before, sizeof before);
	sites[64 + 1] = SYS_getppid;
	assert_int_equal(constant_site(), getppid());
}

static void illegal_check_place(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	_exit(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] != (greg_t)variable_site_end);
}

TEST(new_code_beside_a_site_that_was_hot_traps_in_its_own_place)
{
	pid_t child;
	CHILD (child) {
		sites_heat();
		OK(mprotect(sites, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC));
		const uint8_t illegal[] = {0x0f, 0x0b};
		memcpy(variable_site_end, illegal, sizeof illegal);
		OK(sigaction(SIGILL,
		             &(struct sigaction){.sa_sigaction = illegal_check_place, .sa_flags = SA_SIGINFO},
		             NULL));
		((void (*)(void))variable_site_end)();
		_exit(2);
	}
	expect_exit(child, 0);
}

TEST(code_that_is_generated_through_a_file_shows_each_write)
{
	const int fd = OK(memfd_create("code", 0));
	assert_int_equal(write(fd, sites, PAGE), PAGE);
	uint8_t *code = OK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0));
	long (*const call)(void) = (long (*)(void))(code + 64);
	for (int i = 0; i < HOT; i++)
		assert_int_equal(call(), getpid());
	assert_int_equal(pwrite(fd, &(uint8_t){SYS_getppid}, 1, 64 + 1), 1);
	assert_int_equal(call(), getppid());
}

TEST(generated_code_is_left_alone)
{
	uint8_t *code = OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	uint8_t before[SITES_BYTES];
	memcpy(code, memcpy(before, sites, sizeof before), sizeof before);
	OK(mprotect(code, PAGE, PROT_READ | PROT_EXEC));
	for (int i = 0; i < HOT; i++)
		assert_int_equal(((long (*)(void))(code + 64))(), getpid());
	assert_memory_equal(code, before, sizeof before);
}

TEST(a_hot_site_can_fork)
{
	sites_heat();
	const pid_t child = variable_site(SYS_clone, SIGCHLD);
	sites_heat();
	if (child == 0)
		_exit(7);
	expect_exit(child, 7);
}

TEST(the_gs_base_is_the_programs_own)
{
	static long word = 42;
	unsigned long base = 1;
	sites_heat();
	OK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base));
	assert_int_equal(base, 0);

	OK(syscall(SYS_arch_prctl, ARCH_SET_GS, &word));
	sites_heat();
	long seen;
	__asm__ volatile("mov %%gs:0, %0" : "=r"(seen));
	assert_int_equal(seen, 42);
}

TEST(a_debugger_sees_the_original_code)
{
	pid_t child;
	CHILD (child) {
		sites_heat();
		OK(ptrace(PTRACE_TRACEME, 0, 0, 0));
		raise(SIGSTOP);
		sites_heat();
	}
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	for (size_t offset = 0; offset < SITES_BYTES; offset += sizeof(long)) {
		const long word = ptrace(PTRACE_PEEKTEXT, child, sites + offset, 0);
		assert_memory_equal(&word, sites + offset, sizeof word);
	}
	OK(ptrace(PTRACE_CONT, child, 0, 0));
	expect_exit(child, 0);
}
