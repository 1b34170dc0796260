/* What a program gains at exec, and who may then look into it. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define NOBODY 65534
#define RACE_ROUNDS 100
#define SPINS_PER_ROUND 4000

/* Leaves a copy of cat that root owns, and goes on as a plain user. */
static void copy_program_and_drop_root(mode_t mode)
{
	require_root();
	const int original = OK(open("/bin/cat", O_RDONLY));
	const int copy = OK(open("cat", O_WRONLY | O_CREAT, 0700));
	while (OK(sendfile(copy, original, NULL, 1 << 20)) > 0)
		continue;
	OK(fchmod(copy, mode));
	OK(close(copy));
	OK(chmod(".", 0755));
	OK(setgid(NOBODY));
	OK(setuid(NOBODY));
	OK(prctl(PR_SET_DUMPABLE, 1));
}

static volatile int is_executing;

static void *filter_all_threads(void *spins)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	is_executing = 1;
	for (volatile int i = 0; i < *(int *)spins; i++)
		continue;
	syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
	        &(struct sock_fprog){1, &allow});
	return NULL;
}

/* The filter may come before the exec, during it, or too late. */
TEST(a_set_id_program_never_gains_privilege_under_a_filter_from_a_sibling)
{
	copy_program_and_drop_root(04755);
	for (int round = 0; round < RACE_ROUNDS; round++) {
		int ends[2];
		OK(pipe2(ends, O_CLOEXEC));
		pid_t child;
		CHILD (child) {
			OK(dup2(ends[1], STDOUT_FILENO));
			pthread_t sibling;
			int spins = round * SPINS_PER_ROUND;
			assert_int_equal(pthread_create(&sibling, NULL, filter_all_threads, &spins), 0);
			while (!is_executing)
				continue;
			OK(execl("./cat", "cat", "/proc/self/status", NULL));
		}
		expect_exit(child, 0);
		char status[4096] = "";
		OK(read(ends[0], status, sizeof status - 1));
		assert_true(strstr(status, "NoNewPrivs:\t0\n") || strstr(status, "Uid:\t65534\t65534\t"));
		OK(close(ends[0]));
		OK(close(ends[1]));
	}
}

TEST(a_new_user_namespace_does_not_expose_a_program_that_is_only_executable)
{
	copy_program_and_drop_root(0711);
	pid_t child;
	CHILD (child) {
		if (unshare(CLONE_NEWUSER) < 0)
			_exit(0);
		OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		OK(execl("./cat", "cat", NULL));
	}
	int status;
	OK(waitpid(child, &status, 0));
	if (status == 0) {
		errno = ENOSYS;
		require_host_support(-1);
	}
	assert_true(WIFSTOPPED(status));

	struct user_regs_struct registers;
	OK(ptrace(PTRACE_GETREGS, child, NULL, &registers));
	FAILS(ptrace(PTRACE_PEEKTEXT, child, registers.rip, NULL), EIO);
	char byte;
	FAILS(process_vm_readv(child, &(struct iovec){&byte, 1}, 1, &(struct iovec){(void *)registers.rip, 1},
	                       1, 0),
	      EPERM);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
}
