/* Actions, masks, queues, and which thread gets a signal. */
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "tests/syscalls/signal/support.h"

static int was_blocked_in_handler(int number)
{
	const sigset_t mask = received.mask;
	return sigismember(&mask, number);
}

TEST(signal_calls_refuse_bad_arguments)
{
	const uint64_t zeros[16] = {0};
	FAILS(syscall(SYS_rt_sigaction, SIGKILL, zeros, NULL, 8), EINVAL);
	FAILS(syscall(SYS_rt_sigaction, 65, NULL, NULL, 8), EINVAL);
	FAILS(syscall(SYS_rt_sigaction, SIGUSR1, NULL, NULL, 4), EINVAL);
	FAILS(syscall(SYS_rt_sigaction, SIGUSR1, 8, NULL, 8), EFAULT);
	FAILS(syscall(SYS_rt_sigprocmask, 3, zeros, NULL, 8), EINVAL);
	FAILS(syscall(SYS_rt_sigpending, 8, 8), EFAULT);
	FAILS(syscall(SYS_rt_sigsuspend, NULL, 8), EFAULT);
	FAILS(syscall(SYS_rt_sigtimedwait, zeros, NULL, &(struct timespec){0, -1}, 8), EINVAL);
	FAILS(kill(getpid(), 65), EINVAL);
	FAILS(kill(getpid(), -1), EINVAL);
	FAILS(kill(UNUSED_PID, 0), ESRCH);
	FAILS(kill(INT32_MIN, 0), ESRCH);
	FAILS(tgkill(getppid(), gettid(), 0), ESRCH);
	FAILS(syscall(SYS_tkill, 0, 0), EINVAL);
}

TEST(a_handler_learns_the_sender_and_runs_masked)
{
	record_signal(SIGUSR1, 0);
	OK(kill(getpid(), SIGUSR1));
	assert_int_equal(received.count, 1);
	assert_int_equal(received.info.si_code, SI_USER);
	assert_int_equal(received.info.si_pid, getpid());
	assert_int_equal(received.info.si_uid, getuid());
	assert_true(was_blocked_in_handler(SIGUSR1));
	assert_false(is_blocked(SIGUSR1));

	OK(raise(SIGUSR1));
	assert_int_equal(received.info.si_code, SI_TKILL);
}

TEST(nodefer_and_resethand_take_effect)
{
	record_signal(SIGUSR1, SA_NODEFER | SA_RESETHAND);
	OK(raise(SIGUSR1));
	assert_false(was_blocked_in_handler(SIGUSR1));
	assert_ptr_equal(signal(SIGUSR1, SIG_IGN), SIG_DFL);
}

TEST(sigkill_and_sigstop_cannot_be_blocked)
{
	block_signal(SIGKILL);
	block_signal(SIGSTOP);
	assert_false(is_blocked(SIGKILL) || is_blocked(SIGSTOP));
}

TEST(standard_signals_merge_and_ignoring_discards_them)
{
	record_signal(SIGUSR1, 0);
	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	OK(raise(SIGUSR1));
	unblock_signal(SIGUSR1);
	assert_int_equal(received.count, 1);

	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	signal(SIGUSR1, SIG_IGN);
	assert_false(is_pending(SIGUSR1));
	OK(raise(SIGUSR1));
	assert_true(is_pending(SIGUSR1));
}

TEST(real_time_signals_queue_by_number_then_age)
{
	sigset_t both = set_of(SIGRTMIN);
	sigaddset(&both, SIGRTMIN + 1);
	OK(sigprocmask(SIG_BLOCK, &both, NULL));
	OK(sigqueue(getpid(), SIGRTMIN + 1, (union sigval){3}));
	OK(sigqueue(getpid(), SIGRTMIN, (union sigval){1}));
	OK(sigqueue(getpid(), SIGRTMIN, (union sigval){2}));
	siginfo_t info;
	for (int value = 1; value <= 3; value++) {
		OK(sigwaitinfo(&both, &info));
		assert_int_equal(info.si_value.sival_int, value);
	}
	FAILS(sigtimedwait(&both, &info, &(struct timespec){0, 1000}), EAGAIN);
}

TEST(a_full_queue_fails_sigqueue_but_not_kill)
{
	block_signal(SIGRTMIN);
	OK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}));
	FAILS(sigqueue(getpid(), SIGRTMIN, (union sigval){0}), EAGAIN);
	OK(kill(getpid(), SIGRTMIN));
	take_signal(SIGRTMIN);
	assert_false(is_pending(SIGRTMIN));
}

TEST(a_sender_cannot_pose_as_the_kernel)
{
	const pid_t child = start_sleeper();
	siginfo_t info = {.si_code = SI_KERNEL};
	FAILS(syscall(SYS_rt_sigqueueinfo, child, SIGUSR1, &info), EPERM);
	info.si_code = SI_TKILL;
	FAILS(syscall(SYS_rt_tgsigqueueinfo, child, child, SIGUSR1, &info), EPERM);
	end_sleeper(child);
}

TEST(another_user_may_send_only_sigcont)
{
	require_root();
	pid_t child;
	CHILD (child) {
		OK(setuid(54321));
		FAILS(kill(getppid(), SIGUSR1), EPERM);
		FAILS(kill(getppid(), 0), EPERM);
		OK(kill(getppid(), SIGCONT));
	}
	expect_exit(child, 0);
}

static void *unblock_and_wait(void *channel)
{
	const sigset_t none = {0};
	channel_send(*(struct channel *)channel, gettid());
	sigsuspend(&none);
	return NULL;
}

TEST(a_process_signal_goes_to_a_thread_that_accepts_it)
{
	record_signal(SIGUSR1, 0);
	block_signal(SIGUSR1);
	struct channel channel = channel_new();
	const pthread_t thread = start_thread(unblock_and_wait, &channel);
	const pid_t tid = channel_receive(channel);
	wait_until_asleep(tid);
	OK(kill(getpid(), SIGUSR1));
	pthread_join(thread, NULL);
	assert_int_equal(received.tid, tid);
}

static void *signal_the_process(void *unused)
{
	wait_until_asleep(getpid());
	OK(kill(getpid(), SIGUSR1));
	return unused;
}

TEST(a_process_signal_prefers_the_main_thread)
{
	record_signal(SIGUSR1, 0);
	start_thread(signal_the_process, NULL);
	while (received.count == 0)
		usleep(100000);
	assert_int_equal(received.tid, getpid());
}

TEST(a_signal_interrupts_code_that_makes_no_syscall)
{
	record_signal(SIGALRM, 0);
	ualarm(2000, 0);
	while (received.count == 0)
		continue;
	assert_int_equal(received.info.si_signo, SIGALRM);
}

TEST(signalfd_reads_pending_signals)
{
	block_signal(SIGUSR1);
	block_signal(SIGRTMIN);
	sigset_t set = set_of(SIGUSR1);
	const int fd = OK(signalfd(-1, &set, SFD_NONBLOCK));
	struct signalfd_siginfo records[2];
	OK(sigqueue(getpid(), SIGRTMIN, (union sigval){5}));
	FAILS(read(fd, records, sizeof records), EAGAIN);
	FAILS(read(fd, records, 1), EINVAL);

	sigaddset(&set, SIGRTMIN);
	assert_int_equal(signalfd(fd, &set, 0), fd);
	OK(raise(SIGUSR1));
	assert_int_equal(read(fd, records, sizeof records), sizeof records);
	assert_int_equal(records[0].ssi_signo, SIGUSR1);
	assert_int_equal(records[0].ssi_pid, getpid());
	assert_int_equal(records[1].ssi_int, 5);
	FAILS(signalfd(channel_new().fds[0], &set, 0), EINVAL);
	FAILS(signalfd(-1, &set, 1), EINVAL);
}

TEST(an_inherited_signalfd_wakes_the_child_for_its_own_signals)
{
	block_signal(SIGUSR1);
	const sigset_t set = set_of(SIGUSR1);
	struct pollfd watch = {.fd = OK(signalfd(-1, &set, 0)), .events = POLLIN};
	pid_t child;
	CHILD (child)
		assert_int_equal(poll(&watch, 1, -1), 1);
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);
	assert_int_equal(poll(&watch, 1, 0), 0);
}

TEST(a_long_queue_drains_by_number_and_then_by_age)
{
	const int count = 300;
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	sigaddset(&set, SIGRTMIN + 1);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	for (int i = 0; i < 2 * count; i++)
		OK(sigqueue(getpid(), SIGRTMIN + 1 - i % 2, (union sigval){.sival_int = i / 2}));

	siginfo_t info;
	for (int i = 0; i < 2 * count; i++) {
		assert_int_equal(sigwaitinfo(&set, &info), SIGRTMIN + i / count);
		assert_int_equal(info.si_value.sival_int, i % count);
	}
	FAILS(sigtimedwait(&set, &info, &(struct timespec){0}), EAGAIN);
}
