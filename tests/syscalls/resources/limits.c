#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

static void compute_for_ms(clock_t ms)
{
	while (clock() < ms * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static int64_t used_us(const struct rusage *usage)
{
	return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 + usage->ru_utime.tv_usec +
	       usage->ru_stime.tv_usec;
}

TEST(hard_limit_only_falls)
{
	if (geteuid() == 0)
		OK(setuid(100));
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){30, 40}));
	FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){30, 41}), EPERM);
	FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){41, 40}), EINVAL);
	FAILS(syscall(SYS_prlimit64, 0, 16, NULL, NULL), EINVAL);
	FAILS(syscall(SYS_getrlimit, RLIMIT_NOFILE, 8), EFAULT);
}

TEST(prlimit_reaches_a_child_that_inherited)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){30, 40}));
	pid_t child;
	CHILD (child) {
		pause();
	}
	struct rlimit limit;
	OK(prlimit(child, RLIMIT_NOFILE, &(struct rlimit){10, 20}, &limit));
	assert_int_equal(limit.rlim_max, 40);
	OK(prlimit(child, RLIMIT_NOFILE, NULL, &limit));
	assert_int_equal(limit.rlim_cur, 10);
	OK(getrlimit(RLIMIT_NOFILE, &limit));
	assert_int_equal(limit.rlim_cur, 30);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
	FAILS(prlimit(child, RLIMIT_NOFILE, NULL, &limit), ESRCH);
}

static void exit_quietly(int number)
{
	_exit(number);
}

TEST(processor_limit_warns_and_kills)
{
	pid_t warned, killed;
	CHILD (warned) {
		signal(SIGXCPU, exit_quietly);
		OK(setrlimit(RLIMIT_CPU, &(struct rlimit){0, 100}));
		compute_for_ms(5000);
	}
	expect_exit(warned, SIGXCPU);
	CHILD (killed) {
		signal(SIGXCPU, SIG_IGN);
		OK(setrlimit(RLIMIT_CPU, &(struct rlimit){0, 1}));
		compute_for_ms(5000);
	}
	expect_killed(killed, SIGKILL);
}

TEST(usage_of_children_counts_once_they_are_reaped)
{
	enum {
		TOUCHED_KIB = 16384
	};
	struct rusage usage;
	pid_t child;
	CHILD (child) {
		char *memory = mmap(NULL, TOUCHED_KIB * 1024, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		memset(memory, 1, TOUCHED_KIB * 1024);
		compute_for_ms(50);
		OK(getrusage(RUSAGE_SELF, &usage));
		assert_true(usage.ru_maxrss >= TOUCHED_KIB / 2 && usage.ru_minflt > 0);
	}
	OK(getrusage(RUSAGE_CHILDREN, &usage));
	assert_int_equal(used_us(&usage), 0);
	expect_exit(child, 0);

	OK(getrusage(RUSAGE_CHILDREN, &usage));
	assert_true(used_us(&usage) >= 45000 && usage.ru_maxrss >= TOUCHED_KIB / 2);
	struct tms ticks;
	times(&ticks);
	assert_true(ticks.tms_cutime + ticks.tms_cstime >= 3);
	FAILS(syscall(SYS_getrusage, 2, &usage), EINVAL);
}
