/* Faults, x86-64 signal frames and alternate stacks. */
#include <asm/prctl.h>
#include <fenv.h>
#include <ucontext.h>

#include "tests/syscalls/signal/support.h"

#define STACK_BYTES 65536
#define STACK_AUTODISARM ((int)(1U << 31))
#define UD2_BYTES 2

static char alternate[STACK_BYTES];

static void use_alternate_stack(int flags)
{
	OK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate, .ss_flags = flags}, NULL));
}

static int alternate_stack_flags(void)
{
	stack_t stack;
	OK(sigaltstack(NULL, &stack));
	return stack.ss_flags;
}

static void unprotect(int number, siginfo_t *info, void *context)
{
	(void)number;
	received.info = *info;
	assert_int_equal(((ucontext_t *)context)->uc_mcontext.gregs[REG_CR2], info->si_addr);
	OK(mprotect((char *)info->si_addr - 5, 1, PROT_READ | PROT_WRITE));
}

TEST(a_fault_names_its_address_and_can_be_retried)
{
	handle_with(SIGSEGV, unprotect, 0);
	volatile char *page = OK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	page[5] = 1;
	assert_int_equal(received.info.si_code, SEGV_ACCERR);
	assert_ptr_equal(received.info.si_addr, page + 5);
	assert_int_equal(page[5], 1);
}

TEST(a_fault_that_is_blocked_or_ignored_kills)
{
	pid_t child;
	CHILD (child) {
		record_signal(SIGILL, 0);
		block_signal(SIGILL);
		__builtin_trap();
	}
	expect_killed(child, SIGILL);
	CHILD (child) {
		signal(SIGILL, SIG_IGN);
		__builtin_trap();
	}
	expect_killed(child, SIGILL);
}

static void skip_and_edit(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	ucontext_t *saved = context;
	saved->uc_mcontext.gregs[REG_RIP] += UD2_BYTES;
	saved->uc_mcontext.gregs[REG_RAX] = -512;
	saved->uc_mcontext.gregs[REG_RCX] = 77;
	sigaddset(&saved->uc_sigmask, SIGUSR2);
}

/* -512 is a restart code in a syscall, and a plain number anywhere else. */
TEST(a_handler_can_edit_what_it_returns_to)
{
	handle_with(SIGILL, skip_and_edit, 0);
	long rax = 0;
	long rcx = 0;
	__asm__ volatile("ud2" : "+a"(rax), "+c"(rcx));
	assert_int_equal(rax, -512);
	assert_int_equal(rcx, 77);
	assert_true(is_blocked(SIGUSR2));
}

static void spoil_vectors(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	assert_int_equal(fegetround(), FE_TONEAREST);
	fesetround(FE_DOWNWARD);
	__asm__ volatile("vzeroall");
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += UD2_BYTES;
}

TEST(a_handler_gets_a_fresh_fpu_and_the_old_one_comes_back)
{
	if (!__builtin_cpu_supports("avx"))
		test_skip("needs AVX");
	handle_with(SIGILL, spoil_vectors, 0);
	fesetround(FE_UPWARD);
	const uint64_t before[4] = {1, 2, 3, 4};
	uint64_t after[4] = {0};
	__asm__ volatile("vmovdqu %1, %%ymm7; ud2; vmovdqu %%ymm7, %0" : "=m"(after) : "m"(before) : "xmm7");
	assert_memory_equal(after, before, sizeof before);
	assert_int_equal(fegetround(), FE_UPWARD);
}

static void spoil_control_word(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info;
	((ucontext_t *)context)->uc_mcontext.fpregs->mxcsr = UINT32_MAX;
}

TEST(a_bad_frame_kills_with_sigsegv)
{
	pid_t child;
	CHILD (child)
		__asm__ volatile("mov $8, %%rsp; syscall" : : "a"(SYS_rt_sigreturn));
	expect_killed(child, SIGSEGV);
	CHILD (child) {
		handle_with(SIGUSR1, spoil_control_word, 0);
		raise(SIGUSR1);
	}
	expect_killed(child, SIGSEGV);
}

static void exit_quietly(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	_exit(0);
}

TEST(a_lost_stack_is_fatal_without_an_alternate_one)
{
	handle_with(SIGSEGV, exit_quietly, SA_ONSTACK);
	pid_t child;
	CHILD (child)
		__asm__ volatile("mov $0x8000, %rsp; push %rax");
	expect_killed(child, SIGSEGV);
	use_alternate_stack(0);
	CHILD (child)
		__asm__ volatile("mov $0x8000, %rsp; push %rax");
	expect_exit(child, 0);
}

static void note_stack(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	assert_in_range(__builtin_frame_address(0), alternate, alternate + sizeof alternate);
	assert_int_equal((uintptr_t)__builtin_frame_address(0) % 16, 0);
	received.count = alternate_stack_flags();
	if (received.count == SS_ONSTACK)
		FAILS(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), EPERM);
}

TEST(the_alternate_stack_reports_its_state)
{
	FAILS(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 1}, NULL), ENOMEM);
	FAILS(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK_BYTES, .ss_flags = 8}, NULL),
	      EINVAL);
	assert_int_equal(alternate_stack_flags(), SS_DISABLE);
	handle_with(SIGUSR1, note_stack, SA_ONSTACK);
	use_alternate_stack(0);
	OK(raise(SIGUSR1));
	assert_int_equal(received.count, SS_ONSTACK);

	use_alternate_stack(STACK_AUTODISARM);
	OK(raise(SIGUSR1));
	assert_int_equal(received.count, SS_DISABLE);
	assert_int_equal(alternate_stack_flags(), STACK_AUTODISARM);
}

TEST(the_gs_base_survives_signals_and_fork)
{
	static const uint64_t marker = 0x1234;
	FAILS(syscall(SYS_arch_prctl, ARCH_SET_GS, UINT64_MAX), EPERM);
	FAILS(syscall(SYS_arch_prctl, 0, 0), EINVAL);
	OK(syscall(SYS_arch_prctl, ARCH_SET_GS, &marker));
	record_signal(SIGUSR1, 0);
	OK(raise(SIGUSR1));
	pid_t child;
	CHILD (child) {
		uint64_t value;
		__asm__ volatile("mov %%gs:0, %0" : "=r"(value));
		assert_int_equal(value, marker);
		OK(syscall(SYS_arch_prctl, ARCH_GET_GS, &value));
		assert_int_equal(value, &marker);
	}
	expect_exit(child, 0);
}
