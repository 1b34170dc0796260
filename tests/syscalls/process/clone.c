/* fork, vfork, clone and clone3. */
#include <linux/kcmp.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/syscalls/process/support.h"

#define STACK_BYTES 65536

static pid_t clone_function(int (*body)(void *), int flags, void *argument)
{
	char *stack = OK(mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	return OK(clone(body, stack + STACK_BYTES, flags, argument));
}

static int set_to_one(void *flag)
{
	*(volatile int *)flag = 1;
	return 3;
}

TEST(fork_copies_memory_and_names_the_parent)
{
	const pid_t parent = getpid();
	volatile int value = 1;
	pid_t child;
	CHILD (child) {
		assert_int_equal(getppid(), parent);
		assert_int_equal(gettid(), getpid());
		value = 2;
	}
	expect_exit(child, 0);
	assert_int_equal(value, 1);
}

TEST(fork_keeps_the_mask_but_no_pending_signal)
{
	block_signal(SIGUSR1);
	OK(kill(getpid(), SIGUSR1));
	pid_t child;
	CHILD (child) {
		sigset_t set;
		OK(sigpending(&set));
		assert_false(sigismember(&set, SIGUSR1));
		OK(sigprocmask(SIG_BLOCK, NULL, &set));
		assert_true(sigismember(&set, SIGUSR1));
	}
	expect_exit(child, 0);
}

TEST(vfork_shares_memory_and_holds_the_parent)
{
	int flag = 0;
	const pid_t child = clone_function(set_to_one, CLONE_VM | CLONE_VFORK | SIGCHLD, &flag);
	assert_int_equal(*(volatile int *)&flag, 1);
	expect_exit(child, 3);
}

static int announce_and_sleep(void *channel)
{
	channel_send(*(struct channel *)channel, (int)syscall(SYS_getpid));
	sleep_forever();
}

TEST(a_parent_in_vfork_can_be_killed)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	struct channel channel = channel_new();
	pid_t child;
	CHILD (child)
		clone_function(announce_and_sleep, CLONE_VM | CLONE_VFORK | SIGCHLD, &channel);
	const pid_t grandchild = channel_receive(channel);
	OK(kill(child, SIGTERM));
	expect_killed(child, SIGTERM);
	end_sleeper(grandchild);
}

TEST(clone_shares_descriptors_and_folders_on_request)
{
	const int fd = OK(dup(2));
	const pid_t child = OK(fork_with(CLONE_FILES | CLONE_FS | SIGCHLD));
	if (child == 0) {
		close(fd);
		umask(077);
		_exit(0);
	}
	expect_exit(child, 0);
	FAILS(fcntl(fd, F_GETFD), EBADF);
	assert_int_equal(umask(0), 077);
}

static int ignore_sigusr1(void *unused)
{
	(void)unused;
	return signal(SIGUSR1, SIG_IGN) == SIG_ERR;
}

TEST(clone_shares_signal_actions_on_request)
{
	expect_exit(clone_function(ignore_sigusr1, CLONE_VM | CLONE_SIGHAND | CLONE_VFORK | SIGCHLD, NULL),
	            0);
	assert_ptr_equal(signal(SIGUSR1, SIG_DFL), SIG_IGN);
}

TEST(clone_refuses_flags_that_conflict)
{
	FAILS(fork_with(CLONE_THREAD | CLONE_VM), EINVAL);
	FAILS(fork_with(CLONE_SIGHAND), EINVAL);
	FAILS(fork_with(CLONE_FS | CLONE_NEWNS), EINVAL);
	FAILS(fork_with(CLONE_FS | CLONE_NEWUSER), EINVAL);
	FAILS(fork_with(CLONE_PIDFD | CLONE_PARENT_SETTID), EINVAL);
}

TEST(clone_writes_the_id_for_parent_and_child)
{
	pid_t for_parent = 0;
	pid_t for_child = 0;
	const unsigned long flags = CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | SIGCHLD;
	const pid_t child = OK(syscall(SYS_clone, flags, NULL, &for_parent, &for_child, 0));
	if (child == 0)
		_exit(for_child == syscall(SYS_gettid) && for_parent == 0 ? 0 : 1);
	assert_int_equal(for_parent, child);
	assert_int_equal(for_child, 0);
	expect_exit(child, 0);
}

TEST(clone_parent_makes_a_sibling)
{
	const struct channel channel = channel_new();
	pid_t child;
	CHILD (child) {
		const pid_t sibling = OK(fork_with(CLONE_PARENT | SIGCHLD));
		if (sibling == 0)
			_exit(5);
		FAILS(wait(NULL), ECHILD);
		channel_send(channel, sibling);
	}
	expect_exit(child, 0);
	expect_exit(channel_receive(channel), 5);
}

static long clone3_with(struct clone_args args)
{
	return syscall(SYS_clone3, &args, sizeof args);
}

TEST(clone3_checks_its_arguments)
{
	struct {
		struct clone_args args;
		uint64_t unknown;
	} larger = {.unknown = 1};
	require_host_support(syscall(SYS_clone3, &larger, 8));
	FAILS(syscall(SYS_clone3, &larger, 8), EINVAL);
	FAILS(syscall(SYS_clone3, &larger, sizeof larger), E2BIG);
	FAILS(syscall(SYS_clone3, NULL, sizeof larger.args), EFAULT);
	FAILS(clone3_with((struct clone_args){.exit_signal = 65}), EINVAL);
	FAILS(clone3_with((struct clone_args){.flags = SIGCHLD}), EINVAL);
	FAILS(clone3_with((struct clone_args){.flags = 1ULL << 50}), EINVAL);
	FAILS(clone3_with((struct clone_args){.stack_size = 4096}), EINVAL);
	FAILS(clone3_with((struct clone_args){.set_tid_size = 1}), EINVAL);
	FAILS(clone3_with((struct clone_args){.flags = CLONE_PIDFD, .pidfd = 8}), EFAULT);
	FAILS(waitpid(-1, NULL, __WALL), ECHILD);
}

TEST(clone3_can_clear_handlers)
{
	signal(SIGUSR1, _exit);
	signal(SIGUSR2, SIG_IGN);
	const pid_t child =
	        clone3_with((struct clone_args){.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD});
	require_host_support(child);
	if (OK(child) == 0)
		_exit(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN ? 0 : 1);
	expect_exit(child, 0);
}

TEST(new_namespaces_and_chosen_ids_need_privilege)
{
	if (geteuid() == 0)
		OK(setuid(54321));
	FAILS(fork_with(CLONE_NEWPID | SIGCHLD), EPERM);
	FAILS(fork_with(CLONE_NEWCGROUP | SIGCHLD), EPERM);
	const pid_t taken = getpid();
	const long result = clone3_with((struct clone_args){.set_tid = (uintptr_t)&taken, .set_tid_size = 1});
	require_host_support(result);
	FAILS(result, EPERM);
}

TEST(rlimit_nproc_stops_fork)
{
	if (geteuid() == 0)
		OK(setuid(54321));
	OK(setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1}));
	FAILS(fork(), EAGAIN);
}

static long compare(pid_t other, int kind, int own_fd, int other_fd)
{
	return syscall(SYS_kcmp, getpid(), other, kind, own_fd, other_fd);
}

TEST(kcmp_tells_shared_from_copied)
{
	const long probe = compare(getpid(), KCMP_VM, 0, 0);
	require_host_support(probe);
	assert_int_equal(probe, 0);
	const struct channel channel = channel_new();
	const pid_t child = OK(fork_with(CLONE_FS | SIGCHLD));
	if (child == 0)
		sleep_forever();

	assert_int_equal(compare(child, KCMP_FS, 0, 0), 0);
	assert_int_equal(compare(child, KCMP_FILE, channel.fds[0], channel.fds[0]), 0);
	assert_in_range(compare(child, KCMP_FILE, channel.fds[0], channel.fds[1]), 1, 2);
	assert_int_equal(compare(child, KCMP_VM, 0, 0) + syscall(SYS_kcmp, child, getpid(), KCMP_VM, 0, 0),
	                 3);
	FAILS(compare(child, KCMP_FILE, 999, 0), EBADF);
	FAILS(compare(child, KCMP_TYPES, 0, 0), EINVAL);
	FAILS(compare(UNUSED_PID, KCMP_VM, 0, 0), ESRCH);
	end_sleeper(child);
}
