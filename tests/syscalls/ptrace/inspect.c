/* Reading and changing a stopped tracee. */
#include <elf.h>
#include <stdio.h>
#include <sys/uio.h>

#include "tests/syscalls/ptrace/support.h"

#define BREAKPOINT 0xcc

static volatile long shared_word = 11;

TEST(peek_and_poke_reach_the_tracee_alone)
{
	pid_t child;
	TRACEE (child)
		_exit((int)shared_word);
	assert_int_equal(ptrace(PTRACE_PEEKDATA, child, &shared_word, 0), 11);
	OK(ptrace(PTRACE_POKEDATA, child, &shared_word, 22));
	FAILS(ptrace(PTRACE_PEEKDATA, child, 8, 0), EIO);
	FAILS(ptrace(PTRACE_POKEDATA, child, 8, 0), EIO);
	FAILS(ptrace(PTRACE_PEEKUSER, child, 3, 0), EIO);
	FAILS(ptrace(PTRACE_PEEKUSER, child, 4096, 0), EIO);
	FAILS(ptrace(PTRACE_CONT, child, 0, 65), EIO);
	FAILS(ptrace(PTRACE_SETOPTIONS, child, 0, 0x100), EINVAL);
	resume_to_exit(child, 22);
	assert_int_equal(shared_word, 11);
}

static __attribute__((noinline)) int watched_function(void)
{
	return (int)shared_word;
}

TEST(a_breakpoint_can_be_set_hit_and_stepped_over)
{
	pid_t child;
	TRACEE (child)
		_exit(watched_function());
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/mem", child);
	const uintptr_t address = (uintptr_t)watched_function;
	const long original = ptrace(PTRACE_PEEKTEXT, child, address, 0);
	assert_int_equal(pwrite(OK(open(path, O_RDWR)), &(uint8_t){BREAKPOINT}, 1, address), 1);

	resume_until(child, PTRACE_CONT, SIGTRAP);
	assert_int_equal(registers_of(child).rip, address + 1);
	OK(ptrace(PTRACE_POKETEXT, child, address, original));
	OK(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rip), address));
	resume_until(child, PTRACE_SINGLESTEP, SIGTRAP);
	assert_in_range(registers_of(child).rip, address + 1, address + 15);
	resume_to_exit(child, 11);
}

TEST(single_steps_cross_a_syscall)
{
	pid_t child;
	TRACEE (child) {
		long result = SYS_getpid;
		__asm__ volatile("int3; nop; syscall; nop" : "+a"(result) : : "rcx", "r11");
	}
	resume_until(child, PTRACE_CONT, SIGTRAP);
	const unsigned long start = registers_of(child).rip;
	const unsigned long offsets[] = {1, 3, 4};
	for (size_t i = 0; i < 3; i++) {
		resume_until(child, PTRACE_SINGLESTEP, SIGTRAP);
		assert_int_equal(registers_of(child).rip, start + offsets[i]);
	}
	assert_int_equal(registers_of(child).rax, child);
	resume_to_exit(child, 0);
}

TEST(vector_registers_can_be_read_and_changed)
{
	pid_t child;
	TRACEE (child) {
		int value = 5;
		__asm__ volatile("movd %0, %%xmm3; int3; movd %%xmm3, %0" : "+r"(value) : : "xmm3");
		_exit(value);
	}
	resume_until(child, PTRACE_CONT, SIGTRAP);
	static uint8_t state[16384];
	struct iovec whole = {state, sizeof state};
	OK(ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &whole));
	assert_in_range(whole.iov_len, 576, sizeof state - 1);
	OK(ptrace(PTRACE_SETREGSET, child, NT_X86_XSTATE, &whole));
	FAILS(ptrace(PTRACE_GETREGSET, child, 0x7777, &whole), EINVAL);

	struct user_fpregs_struct legacy;
	OK(ptrace(PTRACE_GETFPREGS, child, 0, &legacy));
	assert_int_equal(legacy.xmm_space[3 * 4], 5);
	legacy.xmm_space[3 * 4] = 6;
	OK(ptrace(PTRACE_SETFPREGS, child, 0, &legacy));
	resume_to_exit(child, 6);
}

TEST(syscall_stops_show_and_can_replace_a_call)
{
	pid_t child;
	TRACEE (child)
		_exit((int)syscall(SYS_close, 999));
	OK(ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD));
	resume_until(child, PTRACE_SYSCALL, SYSCALL_STOP);
	struct __ptrace_syscall_info info;
	OK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info));
	assert_int_equal(info.op, PTRACE_SYSCALL_INFO_ENTRY);
	assert_int_equal(info.entry.nr, SYS_close);
	assert_int_equal(info.entry.args[0], 999);

	OK(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.orig_rax), -1L));
	resume_until(child, PTRACE_SYSCALL, SYSCALL_STOP);
	OK(ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof info, &info));
	assert_int_equal(info.op, PTRACE_SYSCALL_INFO_EXIT);
	assert_int_equal(info.exit.rval, -ENOSYS);
	struct user_regs_struct registers = registers_of(child);
	registers.rax = 33;
	OK(ptrace(PTRACE_SETREGS, child, 0, &registers));
	resume_to_exit(child, 33);
}

TEST(sysemu_skips_the_call)
{
	pid_t child;
	TRACEE (child)
		_exit((int)syscall(SYS_exit_group, 1));
	resume_until(child, PTRACE_SYSEMU, SIGTRAP);
	OK(ptrace(PTRACE_POKEUSER, child, offsetof(struct user, regs.rax), 2));
	resume_to_exit(child, 2);
}

TEST(a_tracer_can_drop_or_swap_a_signal)
{
	pid_t child;
	TRACEE (child) {
		kill(getpid(), SIGUSR1);
		kill(getpid(), SIGWINCH);
	}
	resume_until(child, PTRACE_CONT, SIGUSR1);
	siginfo_t info;
	OK(ptrace(PTRACE_GETSIGINFO, child, 0, &info));
	assert_int_equal(info.si_pid, child);
	resume_until(child, PTRACE_CONT, SIGWINCH);
	OK(ptrace(PTRACE_CONT, child, 0, SIGTERM));
	expect_killed(child, SIGTERM);
}

TEST(a_tracer_sees_pending_signals_and_sets_the_mask)
{
	pid_t child;
	TRACEE (child)
		_exit(take_signal(SIGRTMIN).si_value.sival_int);
	uint64_t mask = 1ULL << (SIGRTMIN - 1);
	OK(ptrace(PTRACE_SETSIGMASK, child, sizeof mask, &mask));
	OK(sigqueue(child, SIGRTMIN, (union sigval){8}));
	struct __ptrace_peeksiginfo_args args = {.flags = PTRACE_PEEKSIGINFO_SHARED, .nr = 2};
	siginfo_t pending[2];
	assert_int_equal(ptrace(PTRACE_PEEKSIGINFO, child, &args, pending), 1);
	assert_int_equal(pending[0].si_signo, SIGRTMIN);
	resume_to_exit(child, 8);
}
