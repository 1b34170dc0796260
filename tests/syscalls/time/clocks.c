#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscalls/time/support.h"

static const clockid_t system_clocks[] = {
        CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE,
        CLOCK_BOOTTIME, CLOCK_TAI};
#define SYSTEM_CLOCK_COUNT (sizeof system_clocks / sizeof system_clocks[0])

static int64_t syscall_now_ns(clockid_t clock)
{
	struct timespec now;
	OK(syscall(SYS_clock_gettime, clock, &now));
	return to_ns(now);
}

TEST(vdso_exports_versioned_symbols)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
	assert_non_null(vdso);
	const char *names[] = {"__vdso_clock_gettime", "__vdso_clock_getres", "__vdso_gettimeofday",
	                       "__vdso_time",          "__vdso_getcpu",       "clock_gettime"};
	for (size_t i = 0; i < sizeof names / sizeof names[0]; i++)
		assert_non_null(dlvsym(vdso, names[i], "LINUX_2.6"));
}

TEST(vdso_and_syscall_never_run_backwards)
{
	int64_t latest[SYSTEM_CLOCK_COUNT] = {0};
	const int64_t end_ns = now_ns(CLOCK_MONOTONIC) + 250 * MS;
	for (unsigned round = 0; now_ns(CLOCK_MONOTONIC) < end_ns; round++) {
		for (size_t i = 0; i < SYSTEM_CLOCK_COUNT; i++) {
			const int64_t ns =
			        round % 5 ? now_ns(system_clocks[i]) : syscall_now_ns(system_clocks[i]);
			assert_true(ns >= latest[i]);
			latest[i] = ns;
		}
	}
}

TEST(vdso_and_syscall_agree_on_resolution)
{
	for (size_t i = 0; i < SYSTEM_CLOCK_COUNT; i++) {
		struct timespec fast, slow;
		OK(clock_getres(system_clocks[i], &fast));
		OK(syscall(SYS_clock_getres, system_clocks[i], &slow));
		assert_int_equal(to_ns(fast), to_ns(slow));
		assert_in_range(to_ns(fast), 1, 10 * MS);
	}
}

TEST(time_and_gettimeofday_follow_the_realtime_clock)
{
	const int64_t before_ns = now_ns(CLOCK_REALTIME_COARSE);
	struct timeval fast, slow;
	OK(gettimeofday(&fast, NULL));
	OK(syscall(SYS_gettimeofday, &slow, NULL));
	const time_t seconds[] = {fast.tv_sec, slow.tv_sec, time(NULL), syscall(SYS_time, NULL)};
	const int64_t after_ns = now_ns(CLOCK_REALTIME);
	for (size_t i = 0; i < 4; i++)
		assert_in_range(seconds[i], before_ns / SECOND, after_ns / SECOND);
}

TEST(bad_clocks_and_addresses_are_refused)
{
	struct timespec now;
	FAILS(clock_gettime(10, &now), EINVAL);
	FAILS(clock_gettime(99, &now), EINVAL);
	FAILS(clock_getres(99, &now), EINVAL);
	FAILS(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, 8), EFAULT);
	FAILS(syscall(SYS_gettimeofday, 8, NULL), EFAULT);
	FAILS(syscall(SYS_time, 8), EFAULT);
	FAILS(clock_settime(CLOCK_MONOTONIC, &(struct timespec){1, 0}), EINVAL);
}

TEST(plain_user_cannot_set_the_clock)
{
	if (geteuid() == 0)
		OK(setuid(100));
	const struct timespec now = from_ns(now_ns(CLOCK_REALTIME));
	FAILS(clock_settime(CLOCK_REALTIME, &now), EPERM);
	FAILS(syscall(SYS_settimeofday, NULL, NULL), EPERM);
}

TEST(adjtimex_reads_the_time)
{
	struct timex state = {0};
	const int64_t before_ns = now_ns(CLOCK_REALTIME_COARSE);
	OK(adjtimex(&state));
	assert_in_range(state.time.tv_sec, before_ns / SECOND, now_ns(CLOCK_REALTIME) / SECOND);
	assert_in_range(state.tick, 9000, 11000);
	FAILS(clock_adjtime(CLOCK_MONOTONIC, &(struct timex){0}), EOPNOTSUPP);
}

static void *compute_for_20_ms(void *unused)
{
	while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 20 * MS)
		continue;
	return unused;
}

TEST(process_clock_keeps_the_time_of_ended_threads)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, compute_for_20_ms, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	const int64_t own_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	assert_true(now_ns(CLOCK_PROCESS_CPUTIME_ID) >= own_ns + 20 * MS);
}

TEST(clock_of_another_process_ends_with_it)
{
	pid_t child;
	CHILD (child) {
		compute_for_20_ms(NULL);
		raise(SIGSTOP);
	}
	OK(waitpid(child, NULL, WUNTRACED));
	clockid_t clock;
	assert_int_equal(clock_getcpuclockid(child, &clock), 0);
	assert_true(now_ns(clock) >= 20 * MS);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
	FAILS(clock_gettime(clock, &(struct timespec){0}), EINVAL);
}

TEST(sleeps_never_look_short)
{
	for (int64_t duration_ns = 1000; duration_ns < 20 * MS; duration_ns *= 2) {
		const int64_t start_ns = now_ns(CLOCK_MONOTONIC);
		sleep_ns(duration_ns);
		const int64_t middle_ns = now_ns(CLOCK_MONOTONIC);
		const struct timespec timeout = from_ns(duration_ns);
		OK(ppoll(NULL, 0, &timeout, NULL));
		assert_true(middle_ns - start_ns >= duration_ns);
		assert_true(now_ns(CLOCK_MONOTONIC) - middle_ns >= duration_ns);
	}
}

TEST(absolute_sleeps_reach_their_time)
{
	const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_BOOTTIME, CLOCK_TAI};
	for (size_t i = 0; i < 4; i++) {
		const struct timespec end = from_ns(now_ns(clocks[i]) + 2 * MS);
		assert_int_equal(clock_nanosleep(clocks[i], TIMER_ABSTIME, &end, NULL), 0);
		assert_true(now_ns(clocks[i]) >= to_ns(end));
		assert_int_equal(clock_nanosleep(clocks[i], TIMER_ABSTIME, &(struct timespec){0}, NULL), 0);
	}
}

TEST(bad_sleeps_are_refused)
{
	FAILS(nanosleep(&(struct timespec){0, SECOND}, NULL), EINVAL);
	FAILS(nanosleep(&(struct timespec){-1, 0}, NULL), EINVAL);
	FAILS(syscall(SYS_nanosleep, 8, NULL), EFAULT);
	FAILS(syscall(SYS_clock_nanosleep, CLOCK_THREAD_CPUTIME_ID, 0, &(struct timespec){0, 1}, NULL),
	      EOPNOTSUPP);
	FAILS(syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC_RAW, 0, &(struct timespec){0, 1}, NULL),
	      EOPNOTSUPP);
}

static void do_nothing(int number)
{
	(void)number;
}

TEST(sleep_survives_a_stop_but_not_a_handler)
{
	OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL));
	pid_t child;
	CHILD (child) {
		struct timespec left;
		FAILS(nanosleep(&(struct timespec){3600, 0}, &left), EINTR);
		assert_in_range(to_ns(left), HOUR / 2, HOUR + MS);
	}
	wait_until_asleep(child);
	OK(kill(child, SIGSTOP));
	OK(waitpid(child, NULL, WUNTRACED));
	OK(kill(child, SIGCONT));
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);
}

TEST(longest_sleep_does_not_wrap_around)
{
	pid_t child;
	CHILD (child) {
		nanosleep(&(struct timespec){INT64_MAX, SECOND - 1}, NULL);
	}
	wait_until_asleep(child);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
}
