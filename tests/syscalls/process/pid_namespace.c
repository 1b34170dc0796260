/* PID namespaces. */
#include "tests/syscalls/process/support.h"

/* The next child is the init of a new namespace. */
static void unshare_pids(void)
{
	if (unshare(CLONE_NEWUSER | CLONE_NEWPID) < 0)
		test_skip("user namespaces are refused");
}

TEST(a_pid_namespace_numbers_from_one_and_hides_the_outside)
{
	unshare_pids();
	pid_t init;
	CHILD (init) {
		assert_int_equal(getpid(), 1);
		assert_int_equal(getppid(), 0);
		assert_int_equal(getpgrp(), 0);
		FAILS(kill(-1, 0), ESRCH);
		const pid_t child = start_sleeper();
		assert_int_equal(child, 2);
		end_sleeper(child);
	}
	expect_exit(init, 0);
	FAILS(fork(), ENOMEM);
}

TEST(init_is_safe_from_inside_but_not_from_outside)
{
	unshare_pids();
	const struct channel channel = channel_new();
	pid_t init;
	CHILD (init) {
		block_signal(SIGUSR1);
		OK(kill(1, SIGKILL));
		OK(kill(1, SIGSTOP));
		channel_send(channel, 0);
		assert_int_equal(take_signal(SIGUSR1).si_pid, 0);
		channel_send(channel, 0);
		sleep_forever();
	}
	channel_receive(channel);
	OK(kill(init, SIGTERM));
	OK(kill(init, SIGUSR1));
	channel_receive(channel);
	end_sleeper(init);
}

TEST(a_fault_kills_even_init)
{
	unshare_pids();
	pid_t init;
	CHILD (init)
		__builtin_trap();
	expect_killed(init, SIGILL);
}

TEST(init_adopts_orphans_and_takes_all_with_it)
{
	unshare_pids();
	const struct channel channel = channel_new();
	pid_t init;
	CHILD (init) {
		pid_t child;
		CHILD (child) {
			channel_send(channel, start_sleeper());
			start_sleeper();
		}
		expect_exit(child, 0);
		end_sleeper(channel_receive(channel));
	}
	expect_exit(init, 0);

	/* The other sleeper held the last writing end. */
	close(channel.fds[1]);
	OK(fcntl(channel.fds[0], F_SETFL, O_NONBLOCK));
	char byte;
	assert_int_equal(read(channel.fds[0], &byte, 1), 0);
}

TEST(clone3_takes_a_chosen_id_once)
{
	unshare_pids();
	pid_t init;
	CHILD (init) {
		const pid_t wanted = 77;
		struct clone_args args = {
		        .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&wanted, .set_tid_size = 1};
		const pid_t child = OK(syscall(SYS_clone3, &args, sizeof args));
		if (child == 0)
			sleep_forever();
		assert_int_equal(child, wanted);
		FAILS(syscall(SYS_clone3, &args, sizeof args), EEXIST);
	}
	expect_exit(init, 0);
}
