/* Pipes and FIFOs. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/syscalls/readiness.h"

enum {
	PAGE = 4096
};
static char page[PAGE];

TEST(carries_bytes_in_order)
{
	int ends[2];
	OK(pipe(ends));
	expect_bulk_transfer(ends[1], ends[0]);
}

TEST(rejects_bad_arguments)
{
	int ends[2];
	int *volatile nowhere = NULL;
	FAILS(pipe2(ends, O_APPEND), EINVAL);
	FAILS(pipe(nowhere), EFAULT);
	OK(pipe2(ends, O_CLOEXEC));
	assert_int_equal(fcntl(ends[1], F_GETFD), FD_CLOEXEC);
	FAILS(write(ends[0], "x", 1), EBADF);
	FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
	put_text(ends[1], "kept");
	FAILS(read(ends[0], nowhere, 4), EFAULT);
	expect_read(ends[0], "kept");
}

TEST(reports_the_end_of_either_side)
{
	int ends[2];
	OK(pipe(ends));
	put_text(ends[1], "last");
	OK(close(ends[1]));
	assert_int_equal(events_now(ends[0]), POLLIN | POLLHUP);
	assert_int_equal(ioctl_number(ends[0], FIONREAD), 4);
	expect_read(ends[0], "last");
	expect_read(ends[0], "");

	OK(pipe(ends));
	OK(close(ends[0]));
	assert_int_equal(events_now(ends[1]), POLLOUT | POLLERR);
	block_signal(SIGPIPE);
	FAILS(write(ends[1], "x", 1), EPIPE);
	await_signal(SIGPIPE);
}

TEST(frees_room_a_page_at_a_time)
{
	int ends[2];
	OK(pipe2(ends, O_NONBLOCK));
	assert_int_equal(fcntl(ends[0], F_SETPIPE_SZ, PAGE + 1), 2 * PAGE);
	assert_int_equal(write(ends[1], page, PAGE), PAGE);
	assert_int_equal(write(ends[1], page, PAGE - 10), PAGE - 10);
	FAILS(write(ends[1], page, 11), EAGAIN);
	assert_int_equal(write(ends[1], page, 10), 10);
	FAILS(fcntl(ends[0], F_SETPIPE_SZ, PAGE), EBUSY);
	assert_int_equal(read(ends[0], page, PAGE - 1), PAGE - 1);
	assert_int_equal(events_now(ends[1]), 0);
	assert_int_equal(read(ends[0], page, 1), 1);
	assert_int_equal(events_now(ends[1]), POLLOUT);
	FAILS(fcntl(ends[0], F_SETPIPE_SZ, 0x80000001U), EINVAL);
}

TEST(keeps_packets_apart)
{
	int ends[2];
	OK(pipe2(ends, O_DIRECT));
	put_text(ends[1], "one");
	put_text(ends[1], "two");
	put_text(ends[1], "three");
	expect_read(ends[0], "one");
	assert_int_equal(read(ends[0], page, 1), 1);
	expect_read(ends[0], "three");
}

TEST(read_restarts_only_if_asked)
{
	int ends[2];
	OK(pipe(ends));
	catch_signal(SIGUSR1, 0);
	catch_signal(SIGUSR2, SA_RESTART);
	pid_t child;
	CHILD (child)
		FAILS(read(ends[0], page, 1), EINTR);
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);

	CHILD (child)
		expect_read(ends[0], "late");
	wait_until_asleep(child);
	OK(kill(child, SIGUSR2));
	wait_until_asleep(child);
	put_text(ends[1], "late");
	expect_exit(child, 0);
}

TEST(reopens_through_proc)
{
	int ends[2];
	OK(pipe(ends));
	char path[64];
	snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
	put_text(OK(open(path, O_WRONLY)), "again");
	expect_read(ends[0], "again");
}

TEST(fifo_open_waits_for_a_partner)
{
	OK(mkfifo("fifo", 0600));
	FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
	pid_t child;
	CHILD (child)
		expect_read(OK(open("fifo", O_RDONLY)), "hello");
	wait_until_asleep(child);
	const int writer = OK(open("fifo", O_WRONLY));
	put_text(writer, "hello");
	OK(close(writer));
	expect_exit(child, 0);
}

TEST(interrupted_fifo_open_leaves_no_reader)
{
	OK(mkfifo("fifo", 0600));
	catch_signal(SIGUSR1, 0);
	pid_t child;
	CHILD (child) {
		FAILS(open("fifo", O_RDONLY), EINTR);
		FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
	}
	wait_until_asleep(child);
	OK(kill(child, SIGUSR1));
	expect_exit(child, 0);
}

TEST(fifo_hangs_up_only_after_a_writer)
{
	OK(mkfifo("fifo", 0600));
	const int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK));
	assert_int_equal(events_now(reader), 0);
	OK(close(OK(open("fifo", O_WRONLY))));
	assert_int_equal(events_now(reader), POLLHUP);
}
