/* Groups, sessions and job control. */
#include "tests/syscalls/process/support.h"

TEST(setsid_makes_a_leader_but_not_of_one)
{
	FAILS(setsid(), EPERM);
	pid_t child;
	CHILD (child) {
		assert_int_equal(setsid(), getpid());
		assert_int_equal(getsid(0), getpid());
		assert_int_equal(getpgrp(), getpid());
		FAILS(setpgid(0, 0), EPERM);
	}
	expect_exit(child, 0);
}

TEST(setpgid_refuses_what_is_not_its_own)
{
	FAILS(setpgid(0, -1), EINVAL);
	FAILS(setpgid(getppid(), 0), ESRCH);
	FAILS(setpgid(0, UNUSED_PID), EPERM);
	FAILS(getpgid(UNUSED_PID), ESRCH);
	FAILS(getsid(UNUSED_PID), ESRCH);

	const struct channel channel = channel_new();
	pid_t child;
	CHILD (child) {
		OK(setsid());
		channel_send(channel, 0);
		sleep_forever();
	}
	channel_receive(channel);
	FAILS(setpgid(child, getpgrp()), EPERM);
	FAILS(setpgid(0, child), EPERM);
	end_sleeper(child);
}

TEST(setpgid_is_too_late_after_exec)
{
	pid_t child;
	CHILD (child)
		OK(execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL));
	assert_true(WIFSTOPPED(next_status(child, WUNTRACED)));
	FAILS(setpgid(child, child), EACCES);
	end_sleeper(child);
}

TEST(a_group_outlives_its_leader)
{
	const pid_t leader = start_sleeper();
	const pid_t member = start_sleeper();
	OK(setpgid(leader, leader));
	OK(setpgid(member, leader));
	end_sleeper(leader);
	assert_int_equal(getpgid(member), leader);
	OK(kill(-leader, SIGTERM));
	expect_killed(member, SIGTERM);
	FAILS(kill(-leader, 0), ESRCH);
}

static void *count_forever(void *counter)
{
	for (;;)
		(*(volatile uint64_t *)counter)++;
	return NULL;
}

TEST(a_stop_halts_every_thread)
{
	volatile uint64_t *counter =
	        OK(mmap(NULL, sizeof *counter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	pid_t child;
	CHILD (child) {
		start_thread(count_forever, (void *)counter);
		sleep_forever();
	}
	while (*counter == 0)
		sched_yield();
	stop_child(child);
	const uint64_t at_stop = *counter;
	usleep(20000);
	assert_int_equal(*counter, at_stop);

	OK(kill(child, SIGCONT));
	while (*counter == at_stop)
		sched_yield();
	end_sleeper(child);
}

TEST(a_stopped_process_keeps_signals_for_later)
{
	const pid_t child = start_sleeper();
	stop_child(child);
	OK(kill(child, SIGTERM));
	assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
	OK(kill(child, SIGCONT));
	expect_killed(child, SIGTERM);
}

TEST(sigcont_and_stop_signals_cancel_each_other)
{
	block_signal(SIGTSTP);
	block_signal(SIGCONT);
	sigset_t pending;
	OK(raise(SIGTSTP));
	OK(raise(SIGCONT));
	OK(sigpending(&pending));
	assert_false(sigismember(&pending, SIGTSTP));
	OK(raise(SIGTSTP));
	OK(sigpending(&pending));
	assert_false(sigismember(&pending, SIGCONT));
}

TEST(an_orphaned_group_does_not_stop_for_the_terminal)
{
	pid_t child;
	CHILD (child) {
		OK(setsid());
		OK(raise(SIGTSTP));
	}
	assert_int_equal(next_status(child, WUNTRACED), 0);
}

TEST(a_stopped_group_is_hung_up_when_it_is_orphaned)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	const struct channel channel = channel_new();
	pid_t shell;
	CHILD (shell) {
		OK(setsid());
		const pid_t job = start_sleeper();
		OK(setpgid(job, job));
		stop_child(job);
		channel_send(channel, job);
	}
	expect_exit(shell, 0);
	expect_killed(channel_receive(channel), SIGHUP);
}

TEST(every_stopped_group_of_one_parent_is_hung_up)
{
	enum {
		JOBS = 6,
		GROUPS = 2
	};
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	const struct channel channel = channel_new();
	pid_t shell;
	CHILD (shell) {
		OK(setsid());
		pid_t jobs[JOBS];
		for (int i = 0; i < JOBS; i++) {
			jobs[i] = start_sleeper();
			OK(setpgid(jobs[i], jobs[i % GROUPS]));
			stop_child(jobs[i]);
			channel_send(channel, jobs[i]);
		}
	}
	expect_exit(shell, 0);
	for (int i = 0; i < JOBS; i++)
		expect_killed(channel_receive(channel), SIGHUP);
}
