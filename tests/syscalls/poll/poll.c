/* poll, select and eventfd. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/syscalls/readiness.h"

TEST(poll_reports_each_entry)
{
	int ends[2];
	OK(pipe(ends));
	struct pollfd entries[] = {
	        {ends[0], POLLIN, -1}, {ends[1], POLLOUT, -1}, {-1, POLLIN, -1}, {999, POLLIN, -1}};
	assert_int_equal(poll(entries, 4, -1), 2);
	assert_int_equal(entries[0].revents, 0);
	assert_int_equal(entries[1].revents, POLLOUT);
	assert_int_equal(entries[1].events, POLLOUT);
	assert_int_equal(entries[2].revents, 0);
	assert_int_equal(entries[3].revents, POLLNVAL);
	assert_int_equal(poll(entries, 1, 1), 0);

	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
	FAILS(poll(entries, 4, 0), EINVAL);
}

TEST(poll_wakes_for_any_of_many)
{
	struct pollfd entries[100];
	for (size_t i = 0; i < 100; i++)
		entries[i] = (struct pollfd){.fd = OK(eventfd(0, 0)), .events = POLLIN};
	pid_t child;
	CHILD (child) {
		assert_int_equal(poll(entries, 100, -1), 1);
		assert_int_equal(entries[77].revents, POLLIN);
	}
	wait_until_asleep(child);
	OK(eventfd_write(entries[77].fd, 1));
	expect_exit(child, 0);
}

TEST(poll_writes_only_the_returned_events)
{
	struct pollfd *entry =
	        mmap(NULL, sizeof *entry, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(entry, MAP_FAILED);
	*entry = (struct pollfd){.fd = OK(eventfd(0, 0)), .events = POLLIN};
	pid_t child;
	CHILD (child)
		assert_int_equal(poll(entry, 1, -1), 1);
	wait_until_asleep(child);
	entry->events = POLLPRI;
	OK(eventfd_write(entry->fd, 1));
	expect_exit(child, 0);
	assert_int_equal(entry->events, POLLPRI);
	assert_int_equal(entry->revents, POLLIN);
}

TEST(files_that_signals_wake_send_no_signals)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	const int signals = OK(signalfd(-1, &set, SFD_NONBLOCK));
	const int watcher = OK(epoll_create1(0));
	OK(epoll_ctl(watcher, EPOLL_CTL_ADD, signals, &(struct epoll_event){.events = EPOLLIN}));
	const int fds[] = {signals, watcher};
	for (size_t i = 0; i < 2; i++) {
		OK(fcntl(fds[i], F_SETOWN, getpid()));
		OK(fcntl(fds[i], F_SETSIG, SIGRTMIN));
		OK(fcntl(fds[i], F_SETFL, O_ASYNC | O_NONBLOCK));
	}
	OK(kill(getpid(), SIGRTMIN));
	struct signalfd_siginfo infos[2];
	assert_int_equal(read(signals, infos, sizeof infos), sizeof *infos);
	FAILS(ioctl(signals, FIOASYNC, &(int){1}), ENOTTY);
}

TEST(poll_survives_a_stop_but_not_a_handler)
{
	catch_signal(SIGUSR1, SA_RESTART);
	int ends[2];
	OK(pipe(ends));
	pid_t child;
	CHILD (child) {
		assert_int_equal(poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 1000000), 1);
		put_text(ends[1], "!");
		FAILS(poll(NULL, 0, -1), EINTR);
	}
	wait_until_asleep(child);
	OK(kill(child, SIGSTOP));
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	OK(kill(child, SIGCONT));
	wait_until_asleep(child);
	put_text(ends[1], "?");
	while (ioctl_number(ends[0], FIONREAD) < 2)
		wait_until_asleep(child);
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);
}

TEST(temporary_mask_lets_a_pending_signal_in)
{
	catch_signal(SIGUSR1, 0);
	block_signal(SIGUSR1);
	sigset_t none;
	sigemptyset(&none);
	OK(raise(SIGUSR1));
	FAILS(ppoll(NULL, 0, NULL, &none), EINTR);
	OK(raise(SIGUSR1));
	FAILS(pselect(0, NULL, NULL, NULL, NULL, &none), EINTR);
	OK(raise(SIGUSR1));
	await_signal(SIGUSR1);
	FAILS(syscall(SYS_ppoll, NULL, 0, NULL, &none, 4), EINVAL);
}

TEST(select_counts_bits_and_updates_the_timeout)
{
	const int both = OK(eventfd(1, 0));
	const int idle = OK(eventfd(0, 0));
	fd_set reads;
	FD_ZERO(&reads);
	FD_SET(both, &reads);
	FD_SET(idle, &reads);
	fd_set writes = reads;
	fd_set errors = reads;
	assert_int_equal(select(idle + 1, &reads, &writes, &errors, NULL), 3);
	assert_true(FD_ISSET(both, &reads) && !FD_ISSET(idle, &reads) && !FD_ISSET(both, &errors));

	struct timeval timeout = {0, 1000};
	FD_SET(idle, &errors);
	assert_int_equal(syscall(SYS_select, idle + 1, NULL, NULL, &errors, &timeout), 0);
	assert_true(timeout.tv_sec == 0 && timeout.tv_usec == 0 && !FD_ISSET(idle, &errors));

	FAILS(select(-1, NULL, NULL, NULL, NULL), EINVAL);
	FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){0, -1}), EINVAL);
	OK(close(both));
	FAILS(select(idle + 1, &reads, NULL, NULL, NULL), EBADF);
}

TEST(sticky_timeouts_are_left_alone)
{
	struct timeval timeout = {0, 1000};
	if (personality(STICKY_TIMEOUTS) < 0)
		test_skip("the host refuses this personality");
	assert_int_equal(syscall(SYS_select, 0, NULL, NULL, NULL, &timeout), 0);
	assert_int_equal(timeout.tv_usec, 1000);
}

TEST(eventfd_counts)
{
	eventfd_t value;
	const int counter = OK(eventfd(2, EFD_NONBLOCK));
	OK(eventfd_write(counter, 3));
	FAILS(read(counter, &value, 4), EINVAL);
	OK(eventfd_read(counter, &value));
	assert_int_equal(value, 5);
	FAILS(eventfd_read(counter, &value), EAGAIN);
	FAILS(eventfd_write(counter, UINT64_MAX), EINVAL);
	OK(eventfd_write(counter, UINT64_MAX - 1));
	assert_int_equal(events_now(counter), POLLIN);
	FAILS(eventfd_write(counter, 1), EAGAIN);

	const int semaphore = OK(eventfd(2, EFD_SEMAPHORE));
	OK(eventfd_read(semaphore, &value));
	assert_int_equal(value, 1);
	FAILS(eventfd(0, O_APPEND), EINVAL);
}

TEST(eventfd_write_waits_for_room)
{
	eventfd_t value;
	const int counter = OK(eventfd(0, 0));
	OK(eventfd_write(counter, UINT64_MAX - 1));
	pid_t child;
	CHILD (child)
		OK(eventfd_write(counter, 7));
	wait_until_asleep(child);
	OK(eventfd_read(counter, &value));
	expect_exit(child, 0);
	OK(eventfd_read(counter, &value));
	assert_int_equal(value, 7);
}
