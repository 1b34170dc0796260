#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/syscalls/time/support.h"

static struct itimerspec setting(int64_t value_ns, int64_t interval_ns)
{
	return (struct itimerspec){from_ns(interval_ns), from_ns(value_ns)};
}

static timer_t timer_start(clockid_t clock, struct sigevent event, int64_t value_ns, int64_t interval_ns)
{
	timer_t timer;
	const struct itimerspec wanted = setting(value_ns, interval_ns);
	OK(timer_create(clock, &event, &timer));
	OK(timer_settime(timer, 0, &wanted, NULL));
	return timer;
}

static const struct sigevent by_signal = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value = {42}};

TEST(alarm_reports_what_was_left)
{
	assert_int_equal(alarm(1000), 0);
	pid_t child;
	CHILD (child) {
		assert_int_equal(alarm(0), 0);
	}
	expect_exit(child, 0);
	assert_in_range(alarm(0), 500, 1000);
	assert_int_equal(alarm(0), 0);
}

TEST(alarm_outlives_exec)
{
	pid_t child;
	CHILD (child) {
		OK(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 50000}}, NULL));
		OK(execlp("sleep", "sleep", "1000", NULL));
	}
	expect_killed(child, SIGALRM);
}

TEST(real_itimer_repeats)
{
	const sigset_t set = block_signal(SIGALRM);
	const int64_t start_ns = now_ns(CLOCK_MONOTONIC);
	OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
	for (int i = 0; i < 3; i++) {
		siginfo_t info;
		assert_int_equal(sigwaitinfo(&set, &info), SIGALRM);
		assert_int_equal(info.si_code, SI_KERNEL);
	}
	assert_true(now_ns(CLOCK_MONOTONIC) - start_ns >= 6 * MS);

	struct itimerval old;
	OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, &old));
	assert_int_equal(old.it_interval.tv_usec, 2000);
	OK(getitimer(ITIMER_REAL, &old));
	assert_false(timerisset(&old.it_value) || timerisset(&old.it_interval));
}

TEST(processor_itimers_count_work)
{
	block_signal(SIGPROF);
	block_signal(SIGVTALRM);
	OK(setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 20000}}, NULL));
	OK(setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 20000}}, NULL));
	compute_until_pending(SIGPROF);
	compute_until_pending(SIGVTALRM);
	struct itimerval left;
	OK(getitimer(ITIMER_PROF, &left));
	assert_false(timerisset(&left.it_value));
}

TEST(bad_itimers_are_refused)
{
	FAILS(syscall(SYS_setitimer, 3, &(struct itimerval){0}, NULL), EINVAL);
	FAILS(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000000}}, NULL), EINVAL);
	FAILS(syscall(SYS_getitimer, ITIMER_REAL, 8), EFAULT);
}

TEST(posix_timer_counts_overruns)
{
	const sigset_t set = block_signal(SIGUSR1);
	timer_t timer = timer_start(CLOCK_MONOTONIC, by_signal, MS, MS);
	sleep_ns(20 * MS);
	siginfo_t info;
	assert_int_equal(sigwaitinfo(&set, &info), SIGUSR1);
	assert_int_equal(info.si_code, SI_TIMER);
	assert_int_equal(info.si_value.sival_int, 42);
	assert_true(info.si_overrun >= 18);
	assert_int_equal(timer_getoverrun(timer), info.si_overrun);
	assert_int_equal(sigwaitinfo(&set, &info), SIGUSR1);
}

TEST(overrun_count_saturates)
{
	const sigset_t set = block_signal(SIGUSR1);
	timer_t timer = timer_start(CLOCK_REALTIME, by_signal, 0, 0);
	const struct itimerspec long_ago = setting(SECOND, 1);
	OK(timer_settime(timer, TIMER_ABSTIME, &long_ago, NULL));
	assert_int_equal(sigwaitinfo(&set, NULL), SIGUSR1);
	assert_int_equal(timer_getoverrun(timer), INT32_MAX);
}

TEST(posix_timer_signals_a_thread_on_its_own_clock)
{
	block_signal(SIGUSR1);
	struct sigevent event = by_signal;
	event.sigev_notify = SIGEV_THREAD_ID;
	event._sigev_un._tid = gettid();
	const int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	timer_start(CLOCK_THREAD_CPUTIME_ID, event, 10 * MS, 0);
	compute_until_pending(SIGUSR1);
	assert_true(now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns >= 10 * MS);
}

TEST(silent_timer_counts_down)
{
	timer_t timer = timer_start(CLOCK_BOOTTIME, (struct sigevent){.sigev_notify = SIGEV_NONE}, MS, HOUR);
	sleep_ns(2 * MS);
	struct itimerspec left;
	OK(timer_gettime(timer, &left));
	assert_in_range(to_ns(left.it_value), HOUR / 2, HOUR);
	assert_int_equal(to_ns(left.it_interval), HOUR);
}

TEST(posix_timers_end_at_delete_fork_and_exec)
{
	timer_t timer = timer_start(CLOCK_MONOTONIC, by_signal, HOUR, 0);
	struct itimerspec left;
	pid_t child;
	CHILD (child) {
		FAILS(timer_gettime(timer, &left), EINVAL);
		/* The later timer outlives exec, and the earlier one would kill first if it did. */
		timer_start(CLOCK_PROCESS_CPUTIME_ID, by_signal, 100 * MS, 0);
		OK(setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 150000}}, NULL));
		OK(execlp("sh", "sh", "-c", "while :; do :; done", NULL));
	}
	expect_killed(child, SIGPROF);
	OK(timer_delete(timer));
	FAILS(timer_gettime(timer, &left), EINVAL);
}

TEST(bad_posix_timers_are_refused)
{
	int id;
	FAILS(syscall(SYS_timer_create, 99, NULL, &id), EINVAL);
	FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC_COARSE, NULL, &id), EOPNOTSUPP);
	FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, 8), EFAULT);
	FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = 65}, &id), EINVAL);
	struct sigevent stranger = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR1};
	stranger._sigev_un._tid = getppid();
	FAILS(syscall(SYS_timer_create, CLOCK_MONOTONIC, &stranger, &id), EINVAL);
	FAILS(syscall(SYS_timer_delete, 12345), EINVAL);
}

TEST(timerfd_counts_expiries)
{
	const int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
	const struct itimerspec periodic = setting(MS, MS);
	OK(timerfd_settime(fd, 0, &periodic, NULL));
	sleep_ns(10 * MS);
	uint64_t count;
	assert_int_equal(read(fd, &count, sizeof count), sizeof count);
	assert_true(count >= 10);
	assert_int_equal(read(fd, &count, sizeof count), sizeof count);
	assert_true(count >= 1);
}

TEST(timerfd_is_readable_until_it_is_set_again)
{
	const int fd = OK(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK));
	uint64_t count;
	FAILS(read(fd, &count, sizeof count), EAGAIN);
	const struct itimerspec soon = setting(now_ns(CLOCK_REALTIME) + 2 * MS, 0);
	OK(timerfd_settime(fd, TFD_TIMER_ABSTIME, &soon, NULL));
	assert_int_equal(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1), 1);
	assert_true(now_ns(CLOCK_REALTIME) >= to_ns(soon.it_value));

	struct itimerspec late = setting(HOUR, 0);
	OK(timerfd_settime(fd, 0, &late, NULL));
	FAILS(read(fd, &count, sizeof count), EAGAIN);
	OK(timerfd_gettime(fd, &late));
	assert_in_range(to_ns(late.it_value), HOUR / 2, HOUR);
}

TEST(bad_timerfd_calls_are_refused)
{
	FAILS(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0), EINVAL);
	FAILS(timerfd_create(CLOCK_MONOTONIC, 1), EINVAL);
	const int fd = OK(timerfd_create(CLOCK_MONOTONIC, 0));
	char small[4] = {0};
	FAILS(read(fd, small, sizeof small), EINVAL);
	FAILS(timerfd_settime(fd, 4, &(struct itimerspec){0}, NULL), EINVAL);
	FAILS(timerfd_settime(fd, 0, &(struct itimerspec){.it_value = {0, -1}}, NULL), EINVAL);
	int ends[2];
	OK(pipe(ends));
	FAILS(timerfd_gettime(ends[0], &(struct itimerspec){0}), EINVAL);
	FAILS(timerfd_gettime(-1, &(struct itimerspec){0}), EBADF);
}

static volatile sig_atomic_t profiled_tid;

static void note_thread(int number)
{
	(void)number;
	profiled_tid = gettid();
}

static void *compute_until_profiled(void *unused)
{
	wait_until_asleep(getpid());
	const int timers[] = {ITIMER_PROF, ITIMER_VIRTUAL};
	for (size_t i = 0; i < sizeof timers / sizeof *timers; i++) {
		profiled_tid = 0;
		OK(setitimer(timers[i], &(struct itimerval){.it_value.tv_usec = 20000}, NULL));
		while (!profiled_tid)
			continue;
		assert_int_equal(profiled_tid, gettid());
	}
	return unused;
}

TEST(profiling_signals_go_to_the_thread_that_runs)
{
	const struct sigaction action = {.sa_handler = note_thread};
	OK(sigaction(SIGPROF, &action, NULL));
	OK(sigaction(SIGVTALRM, &action, NULL));
	pthread_t worker;
	assert_int_equal(pthread_create(&worker, NULL, compute_until_profiled, NULL), 0);
	assert_int_equal(pthread_join(worker, NULL), 0);
}
