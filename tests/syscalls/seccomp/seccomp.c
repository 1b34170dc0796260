#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define INSTALL(flags, ...)                                                                                  \
	install(flags, (struct sock_filter[]){__VA_ARGS__},                                                  \
	        sizeof((struct sock_filter[]){__VA_ARGS__}) / sizeof(struct sock_filter))

static long install(unsigned flags, struct sock_filter *program, size_t length)
{
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){length, program});
}

static long filter_call(unsigned flags, int number, uint32_t action)
{
	return INSTALL(flags, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), RETURN(action),
	               RETURN(SECCOMP_RET_ALLOW));
}

TEST(filter_needs_no_new_privs)
{
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0))
		test_skip("no_new_privs is already set");
	if (geteuid() == 0)
		OK(setuid(100));
	struct sock_filter allow = RETURN(SECCOMP_RET_ALLOW);
	FAILS(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}, 0, 0), EACCES);
}

TEST(unsafe_programs_are_refused)
{
	FAILS(install(0, NULL, 0), EINVAL);
	FAILS(INSTALL(0, LOAD(nr)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 64), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 2), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_LD | BPF_MEM, 0), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_ST, 16), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, 0), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(0, BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1), RETURN(SECCOMP_RET_ALLOW)), EINVAL);
	FAILS(INSTALL(1U << 20, RETURN(SECCOMP_RET_ALLOW)), EINVAL);
}

TEST(filter_computes_with_the_arguments)
{
	OK(INSTALL(0, LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
	           RETURN(SECCOMP_RET_ALLOW), LOAD(args[0]), BPF_STMT(BPF_ST, 3), LOAD(args[5]),
	           BPF_STMT(BPF_LDX | BPF_MEM, 3), BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0),
	           BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 1),
	           BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO), BPF_STMT(BPF_RET | BPF_A, 0)));
	FAILS(syscall(SYS_getppid, 3, 0, 0, 0, 0, 21), 14);
	assert_int_equal(syscall(SYS_getppid, 3, 0, 0, 0, 0, 0), 0);
	assert_int_equal(prctl(PR_GET_SECCOMP, 0, 0, 0, 0), SECCOMP_MODE_FILTER);
}

TEST(strongest_action_wins_and_then_the_newest)
{
	OK(filter_call(0, SYS_getppid, SECCOMP_RET_TRACE));
	FAILS(syscall(SYS_getppid), ENOSYS);
	OK(filter_call(0, SYS_getppid, SECCOMP_RET_ERRNO | EDOM));
	OK(filter_call(0, SYS_getppid, SECCOMP_RET_ERRNO | ERANGE));
	OK(filter_call(0, SYS_getppid, SECCOMP_RET_LOG));
	FAILS(syscall(SYS_getppid), ERANGE);
}

TEST(chain_of_filters_is_bounded)
{
	static struct sock_filter program[BPF_MAXINSNS];
	for (size_t i = 0; i < BPF_MAXINSNS; i++)
		program[i] = (struct sock_filter)RETURN(SECCOMP_RET_ALLOW);
	long result = 0;
	for (int i = 0; i < 10 && result == 0; i++)
		result = install(0, program, BPF_MAXINSNS);
	FAILS(result, ENOMEM);
}

TEST(filter_outlives_fork_and_exec)
{
	OK(filter_call(0, SYS_uname, SECCOMP_RET_ERRNO | EPERM));
	pid_t child;
	CHILD (child) {
		close(STDERR_FILENO);
		OK(execlp("uname", "uname", NULL));
	}
	expect_exit(child, 1);
}

static siginfo_t trapped;

static void emulate_call(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	assert_int_equal(number, SIGSYS);
	assert_int_equal(registers[REG_RAX], SYS_getppid);
	assert_int_equal(registers[REG_RIP], (uintptr_t)info->si_call_addr);
	trapped = *info;
	registers[REG_RAX] = 77;
}

TEST(trap_lets_a_handler_emulate_the_call)
{
	OK(sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = emulate_call, .sa_flags = SA_SIGINFO},
	             NULL));
	OK(filter_call(0, SYS_getppid, SECCOMP_RET_TRAP | 9));
	assert_int_equal(syscall(SYS_getppid), 77);
	assert_int_equal(trapped.si_errno, 9);
	assert_int_equal(trapped.si_syscall, SYS_getppid);
	assert_int_equal(trapped.si_arch, AUDIT_ARCH_X86_64);
}

static void *call_getppid(void *survived)
{
	syscall(SYS_getppid);
	*(int *)survived = 1;
	return NULL;
}

TEST(kill_actions_end_a_thread_or_the_process)
{
	pid_t child;
	CHILD (child) {
		OK(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0));
		int survived = 0;
		pthread_t thread;
		OK(filter_call(0, SYS_getppid, SECCOMP_RET_KILL_THREAD));
		assert_int_equal(pthread_create(&thread, NULL, call_getppid, &survived), 0);
		assert_int_equal(pthread_join(thread, NULL), 0);
		assert_false(survived);
		OK(filter_call(0, SYS_getuid, SECCOMP_RET_KILL_PROCESS));
		syscall(SYS_getuid);
	}
	expect_killed(child, SIGSYS);
}

TEST(strict_mode_allows_four_calls)
{
	if (prctl(PR_GET_SECCOMP, 0, 0, 0, 0))
		test_skip("a filter is already installed");
	int ends[2];
	OK(pipe(ends));
	pid_t child;
	CHILD (child) {
		OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT, 0, 0, 0));
		OK(write(ends[1], "x", 1));
		syscall(SYS_getppid);
	}
	expect_killed(child, SIGKILL);
	close(ends[1]);
	assert_int_equal(read(ends[0], &(char){0}, 1), 1);
}

static pthread_barrier_t step;

static void *follow_then_diverge(void *tid)
{
	*(pid_t *)tid = gettid();
	pthread_barrier_wait(&step);
	FAILS(syscall(SYS_getppid), EDOM);
	OK(filter_call(0, SYS_getuid, SECCOMP_RET_LOG));
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	return NULL;
}

TEST(threads_follow_unless_they_have_diverged)
{
	pid_t tid = 0;
	pthread_t thread;
	pthread_barrier_init(&step, NULL, 2);
	assert_int_equal(pthread_create(&thread, NULL, follow_then_diverge, &tid), 0);
	assert_int_equal(filter_call(SECCOMP_FILTER_FLAG_TSYNC, SYS_getppid, SECCOMP_RET_ERRNO | EDOM), 0);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	assert_int_equal(filter_call(SECCOMP_FILTER_FLAG_TSYNC, SYS_getgid, SECCOMP_RET_LOG), tid);
	pthread_barrier_wait(&step);
	assert_int_equal(pthread_join(thread, NULL), 0);
}
