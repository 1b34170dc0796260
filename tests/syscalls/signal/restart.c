/* What becomes of a syscall that a signal interrupts. */
#include <poll.h>
#include <time.h>

#include "tests/syscalls/signal/support.h"

static struct channel wakeup;

static void feed_the_pipe(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	channel_send(wakeup, 1);
}

TEST(read_fails_with_eintr_without_sa_restart)
{
	wakeup = channel_new();
	handle_with(SIGUSR1, feed_the_pipe, 0);
	signal_when_asleep(SIGUSR1);
	int value;
	FAILS(read(wakeup.fds[0], &value, sizeof value), EINTR);
}

TEST(read_restarts_with_sa_restart)
{
	wakeup = channel_new();
	handle_with(SIGURG, feed_the_pipe, SA_RESTART);
	signal_when_asleep(SIGURG);
	int value;
	assert_int_equal(read(wakeup.fds[0], &value, sizeof value), sizeof value);
}

TEST(wait_restarts_with_sa_restart)
{
	wakeup = channel_new();
	handle_with(SIGURG, feed_the_pipe, SA_RESTART);
	pid_t child;
	CHILD (child)
		channel_receive(wakeup);
	signal_when_asleep(SIGURG);
	assert_int_equal(waitpid(child, NULL, 0), child);
}

TEST(pause_and_sleep_never_restart_after_a_handler)
{
	record_signal(SIGUSR1, SA_RESTART);
	signal_when_asleep(SIGUSR1);
	FAILS(pause(), EINTR);
	signal_when_asleep(SIGUSR1);
	struct timespec left = {0};
	FAILS(nanosleep(&(struct timespec){.tv_sec = 1000}, &left), EINTR);
	assert_in_range(left.tv_sec, 1, 1000);
}

TEST(a_stop_is_invisible_to_poll_and_read)
{
	wakeup = channel_new();
	const struct channel progress = channel_new();
	pid_t child;
	CHILD (child) {
		int value;
		assert_int_equal(poll(&(struct pollfd){.fd = wakeup.fds[0], .events = POLLIN}, 1, 1000000),
		                 1);
		channel_receive(wakeup);
		channel_send(progress, 0);
		assert_int_equal(read(wakeup.fds[0], &value, sizeof value), sizeof value);
		channel_send(progress, 0);
	}
	for (int call = 0; call < 2; call++) {
		wait_until_asleep(child);
		stop_child(child);
		OK(kill(child, SIGCONT));
		wait_until_asleep(child);
		channel_send(wakeup, 0);
		channel_receive(progress);
	}
	expect_exit(child, 0);
}

TEST(restart_syscall_with_nothing_to_restart_is_eintr)
{
	record_signal(SIGUSR1, 0);
	OK(raise(SIGUSR1));
	FAILS(syscall(SYS_restart_syscall), EINTR);
}

TEST(sigsuspend_delivers_under_its_own_mask_and_restores_the_old)
{
	record_signal(SIGUSR1, 0);
	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	const sigset_t temporary = set_of(SIGUSR2);
	FAILS(sigsuspend(&temporary), EINTR);
	const sigset_t in_handler = received.mask;
	assert_true(sigismember(&in_handler, SIGUSR2));
	assert_true(is_blocked(SIGUSR1));
	assert_false(is_blocked(SIGUSR2));
}

TEST(a_call_that_succeeds_delivers_nothing_under_its_mask)
{
	record_signal(SIGUSR1, 0);
	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	struct pollfd writable = {.fd = channel_new().fds[1], .events = POLLOUT};
	const sigset_t none = {0};
	assert_int_equal(ppoll(&writable, 1, NULL, &none), 1);
	assert_int_equal(received.count, 0);
}

TEST(sigtimedwait_is_interrupted_by_another_signal)
{
	record_signal(SIGUSR1, SA_RESTART);
	block_signal(SIGUSR2);
	const sigset_t set = set_of(SIGUSR2);
	signal_when_asleep(SIGUSR1);
	FAILS(sigwaitinfo(&set, NULL), EINTR);
	const pid_t sender = signal_when_asleep(SIGUSR2);
	assert_int_equal(take_signal(SIGUSR2).si_pid, sender);
}
