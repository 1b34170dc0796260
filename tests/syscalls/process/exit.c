/* How threads and processes end or replace their program, and what becomes of their children. */
#include <elf.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tests/syscalls/process/support.h"

static void *spin(void *unused)
{
	for (volatile int forever = 1; forever;)
		continue;
	return unused;
}

static void *doze(void *unused)
{
	(void)unused;
	sleep_forever();
}

static void *join_then_exit(void *leader)
{
	pthread_join(*(pthread_t *)leader, NULL);
	_exit(9);
}

TEST(exit_group_ends_threads_that_spin_or_sleep)
{
	pid_t child;
	CHILD (child) {
		start_thread(spin, NULL);
		start_thread(doze, NULL);
		_exit(0x107);
	}
	expect_exit(child, 7);
}

TEST(a_process_outlives_its_leader)
{
	static pthread_t leader;
	pid_t child;
	CHILD (child) {
		leader = pthread_self();
		start_thread(join_then_exit, &leader);
		syscall(SYS_exit, 1);
	}
	expect_exit(child, 9);
}

static void *execute_shell(void *script)
{
	execl("/bin/sh", "sh", "-c", (char *)script, NULL);
	abort();
}

TEST(exec_by_another_thread_takes_over_the_process)
{
	pid_t child;
	CHILD (child) {
		char script[64];
		snprintf(script, sizeof script, "test $$ = %d && exit 4", getpid());
		start_thread(spin, NULL);
		start_thread(execute_shell, script);
		sleep_forever();
	}
	expect_exit(child, 4);
}

TEST(exec_resets_handlers_and_keeps_ignored_signals)
{
	pid_t child;
	CHILD (child) {
		signal(SIGUSR1, SIG_IGN);
		signal(SIGUSR2, _exit);
		execute_shell("kill -USR1 $$; kill -USR2 $$");
	}
	expect_killed(child, SIGUSR2);
}

TEST(exec_closes_only_marked_descriptors)
{
	OK(dup3(2, 8, O_CLOEXEC));
	OK(dup2(2, 9));
	pid_t child;
	CHILD (child)
		execute_shell("test ! -e /proc/self/fd/8 && test -e /proc/self/fd/9");
	expect_exit(child, 0);
}

TEST(a_failed_exec_leaves_threads_alone)
{
	const pthread_t thread = start_thread(doze, NULL);
	FAILS(execl("/no/such/program", "program", NULL), ENOENT);
	assert_int_equal(pthread_tryjoin_np(thread, NULL), EBUSY);
}

TEST(a_subreaper_adopts_orphans_which_hear_of_the_death)
{
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1));
	const pid_t reaper = getpid();
	const struct channel to_parent = channel_new();
	const struct channel to_reaper = channel_new();
	pid_t child;
	CHILD (child) {
		pid_t orphan;
		CHILD (orphan) {
			block_signal(SIGUSR1);
			OK(prctl(PR_SET_PDEATHSIG, SIGUSR1));
			channel_send(to_parent, 0);
			take_signal(SIGUSR1);
			assert_int_equal(getppid(), reaper);
		}
		channel_receive(to_parent);
		channel_send(to_reaper, orphan);
	}
	expect_exit(child, 0);
	expect_exit(channel_receive(to_reaper), 0);
}

static void *fork_sleeper(void *child)
{
	*(pid_t *)child = start_sleeper();
	return NULL;
}

TEST(children_of_a_thread_stay_with_its_process)
{
	pid_t child = 0;
	pthread_join(start_thread(fork_sleeper, &child), NULL);
	end_sleeper(child);
}

static int abort_with_core_limit(rlim_t limit)
{
	pid_t child;
	CHILD (child) {
		OK(setrlimit(RLIMIT_CORE, &(struct rlimit){limit, limit}));
		start_thread(doze, NULL);
		abort();
	}
	return next_status(child, 0);
}

TEST(a_crash_leaves_a_core_file_only_if_the_limit_allows)
{
	char pattern[16] = {0};
	OK(read(OK(open("/proc/sys/kernel/core_pattern", O_RDONLY)), pattern, sizeof pattern - 1));
	char uses_pid = 0;
	OK(read(OK(open("/proc/sys/kernel/core_uses_pid", O_RDONLY)), &uses_pid, 1));
	struct rlimit limit;
	OK(getrlimit(RLIMIT_CORE, &limit));
	if (strcmp(pattern, "core\n") != 0 || uses_pid != '0' || limit.rlim_max != RLIM_INFINITY)
		test_skip("core files are restricted, or go elsewhere");

	assert_int_equal(abort_with_core_limit(0), SIGABRT);
	FAILS(access("core", F_OK), ENOENT);
	assert_int_equal(abort_with_core_limit(1 << 20), SIGABRT | WCOREFLAG);
	const int fd = OK(open("core", O_RDONLY));
	Elf64_Ehdr header;
	assert_int_equal(read(fd, &header, sizeof header), sizeof header);
	assert_int_equal(header.e_type, ET_CORE);
	assert_true(header.e_phnum > 1);
}
