#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "tests/syscalls/readiness.h"

static int control(int epoll, int operation, int fd, uint32_t events)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event){.events = events, .data.fd = fd});
}

static int watching(int fd, uint32_t events)
{
	const int epoll = OK(epoll_create1(0));
	OK(control(epoll, EPOLL_CTL_ADD, fd, events));
	return epoll;
}

/* The next descriptor that is reported, or -1. */
static int next_ready(int epoll, int timeout_ms)
{
	struct epoll_event event;
	return OK(epoll_wait(epoll, &event, 1, timeout_ms)) ? event.data.fd : -1;
}

TEST(control_rejects_bad_requests)
{
	const int counter = OK(eventfd(0, 0));
	const int epoll = watching(counter, EPOLLIN);
	FAILS(control(epoll, EPOLL_CTL_ADD, counter, EPOLLIN), EEXIST);
	FAILS(control(epoll, EPOLL_CTL_MOD, OK(dup(counter)), EPOLLIN), ENOENT);
	FAILS(control(epoll, EPOLL_CTL_MOD, counter, EPOLLIN | EPOLLEXCLUSIVE), EINVAL);
	FAILS(control(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN), EINVAL);
	FAILS(control(counter, EPOLL_CTL_ADD, epoll, EPOLLIN), EINVAL);
	FAILS(control(epoll, EPOLL_CTL_ADD, OK(open("/dev/null", O_RDONLY)), EPOLLIN), EPERM);
	FAILS(epoll_create(0), EINVAL);
	OK(epoll_ctl(epoll, EPOLL_CTL_DEL, counter, NULL));
	FAILS(epoll_ctl(epoll, EPOLL_CTL_DEL, counter, NULL), ENOENT);
}

TEST(level_edge_and_one_shot)
{
	const int counter = OK(eventfd(1, 0));
	const int level = watching(counter, EPOLLIN);
	const int edge = watching(counter, EPOLLIN | EPOLLET);
	const int once = watching(counter, EPOLLIN | EPOLLONESHOT);
	for (int round = 0; round < 3; round++) {
		if (round == 2)
			OK(eventfd_write(counter, 1));
		assert_int_equal(next_ready(level, 0), counter);
		assert_int_equal(next_ready(edge, 0), round != 1 ? counter : -1);
		assert_int_equal(next_ready(once, 0), round == 0 ? counter : -1);
	}
	OK(control(once, EPOLL_CTL_MOD, counter, EPOLLIN));
	assert_int_equal(next_ready(once, 0), counter);
	OK(eventfd_read(counter, &(eventfd_t){0}));
	assert_int_equal(next_ready(level, 1), -1);
}

TEST(ready_files_take_turns_and_none_is_reported_twice)
{
	enum {
		COUNT = 600
	};
	static struct epoll_event events[2 * COUNT];
	const int epoll = OK(epoll_create1(0));
	for (int i = 0; i < COUNT; i++)
		OK(control(epoll, EPOLL_CTL_ADD, OK(eventfd(1, 0)), EPOLLIN));
	assert_int_equal(epoll_wait(epoll, events, 2 * COUNT, 0), COUNT);
	for (int i = 0; i < COUNT + 2; i++)
		assert_int_equal(next_ready(epoll, 0), events[i % COUNT].data.fd);
}

TEST(a_fault_loses_no_event)
{
	const int counter = OK(eventfd(1, 0));
	const int epoll = watching(counter, EPOLLIN | EPOLLET);
	struct epoll_event *volatile nowhere = NULL;
	FAILS(epoll_wait(epoll, nowhere, 1, 0), EFAULT);
	assert_int_equal(next_ready(epoll, 0), counter);
}

TEST(a_watch_lasts_as_long_as_the_file)
{
	const int counter = OK(eventfd(1, 0));
	const int epoll = watching(counter, EPOLLIN);
	const int copy = OK(dup(counter));
	OK(close(counter));
	assert_int_equal(next_ready(epoll, 0), counter);
	OK(close(copy));
	assert_int_equal(next_ready(epoll, 0), -1);
}

TEST(instances_nest_five_deep_and_never_loop)
{
	int chain[6] = {OK(eventfd(0, 0))};
	for (int i = 1; i < 6; i++)
		chain[i] = watching(chain[i - 1], EPOLLIN);
	FAILS(control(chain[1], EPOLL_CTL_ADD, chain[3], EPOLLIN), ELOOP);
	assert_int_equal(control(OK(epoll_create1(0)), EPOLL_CTL_ADD, chain[5], EPOLLIN), -1);

	pid_t child;
	CHILD (child)
		assert_int_equal(next_ready(chain[5], -1), chain[4]);
	wait_until_asleep(child);
	OK(eventfd_write(chain[0], 1));
	expect_exit(child, 0);
	assert_int_equal(events_now(chain[5]), POLLIN);
	OK(close(chain[2]));
	assert_int_equal(events_now(chain[5]), 0);
}

TEST(each_event_is_a_new_edge_of_an_instance_or_a_signalfd)
{
	const int counter = OK(eventfd(0, 0));
	const int inner = watching(counter, EPOLLIN);
	const int outer = watching(inner, EPOLLIN | EPOLLET);
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	block_signal(SIGRTMIN);
	const int signals = OK(signalfd(-1, &set, 0));
	OK(control(outer, EPOLL_CTL_ADD, signals, EPOLLIN | EPOLLET));
	for (int round = 0; round < 3; round++) {
		OK(eventfd_write(counter, 1));
		OK(eventfd_write(counter, 1));
		assert_int_equal(next_ready(outer, 0), inner);
		OK(raise(SIGRTMIN));
		OK(raise(SIGRTMIN));
		assert_int_equal(next_ready(outer, 0), signals);
		assert_int_equal(next_ready(outer, 0), -1);
	}
}

TEST(a_level_event_reaches_every_sleeper)
{
	const int counter = OK(eventfd(0, 0));
	const int epoll = watching(counter, EPOLLIN);
	pid_t children[3];
	for (int i = 0; i < 3; i++) {
		CHILD (children[i])
			assert_int_equal(next_ready(epoll, -1), counter);
		wait_until_asleep(children[i]);
	}
	OK(eventfd_write(counter, 1));
	for (int i = 0; i < 3; i++)
		expect_exit(children[i], 0);
}

TEST(an_exclusive_event_wakes_one_instance)
{
	const int counter = OK(eventfd(0, 0));
	const int first = watching(counter, EPOLLIN | EPOLLEXCLUSIVE);
	const int second = watching(counter, EPOLLIN | EPOLLEXCLUSIVE);
	pid_t child;
	CHILD (child)
		assert_int_equal(next_ready(first, -1), counter);
	wait_until_asleep(child);
	OK(eventfd_write(counter, 1));
	expect_exit(child, 0);
	assert_int_equal(next_ready(second, 0), -1);
	OK(eventfd_write(counter, 1));
	assert_int_equal(next_ready(second, 0), counter);
}

TEST(a_signal_ends_the_wait)
{
	const int epoll = OK(epoll_create1(0));
	catch_signal(SIGUSR1, SA_RESTART);
	block_signal(SIGUSR1);
	OK(raise(SIGUSR1));
	sigset_t none;
	sigemptyset(&none);
	struct epoll_event event;
	assert_int_equal(epoll_pwait2(epoll, &event, 1, &(struct timespec){0, 1}, NULL), 0);
	FAILS(epoll_pwait(epoll, &event, 1, -1, &none), EINTR);
}
