#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

static void expect_read(int fd, const char *text)
{
	char buffer[64] = {0};
	OK(read(fd, buffer, sizeof buffer - 1));
	assert_string_equal(buffer, text);
}

TEST(splice_moves_bytes_between_files_and_pipes)
{
	int ends[2];
	OK(pipe(ends));
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	OK(pwrite(file, "abcdef", 6, 0));
	loff_t offset = 2;
	assert_int_equal(splice(file, &offset, ends[1], NULL, 3, 0), 3);
	assert_int_equal(offset, 5);
	assert_int_equal(splice(ends[0], NULL, file, NULL, 2, 0), 2);
	expect_read(ends[0], "e");
	expect_read(file, "cdef");
	assert_int_equal(splice(file, NULL, ends[1], NULL, 3, 0), 0);
	OK(lseek(file, 0, SEEK_SET));
	expect_read(file, "cdcdef");
}

TEST(splice_refuses_unfit_ends)
{
	int ends[2];
	OK(pipe(ends));
	OK(write(ends[1], "12345678", 8));
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	FAILS(splice(file, NULL, file, NULL, 1, 0), EINVAL);
	FAILS(splice(ends[0], NULL, ends[1], NULL, 1, 0), EINVAL);
	FAILS(splice(ends[1], NULL, file, NULL, 1, 0), EBADF);
	FAILS(splice(ends[0], &(loff_t){0}, file, NULL, 1, 0), ESPIPE);
	FAILS(splice(ends[0], NULL, OK(open("file", O_WRONLY | O_APPEND)), NULL, 1, 0), EINVAL);
	FAILS(splice(ends[0], NULL, OK(eventfd(0, 0)), NULL, 8, 0), EINVAL);
	FAILS(tee(ends[0], file, 1, 0), EINVAL);
	FAILS(vmsplice(file, &(struct iovec){"x", 1}, 1, 0), EBADF);
}

TEST(tee_waits_for_bytes_and_leaves_them)
{
	int from[2], to[2];
	OK(pipe(from));
	OK(pipe(to));
	FAILS(tee(from[0], to[1], 9, SPLICE_F_NONBLOCK), EAGAIN);
	pid_t child;
	CHILD (child)
		assert_int_equal(tee(from[0], to[1], 9, 0), 3);
	wait_until_asleep(child);
	OK(write(from[1], "abc", 3));
	expect_exit(child, 0);
	assert_int_equal(splice(from[0], NULL, to[1], NULL, 9, 0), 3);
	expect_read(to[0], "abcabc");
	OK(close(from[1]));
	assert_int_equal(splice(from[0], NULL, to[1], NULL, 9, 0), 0);
}

TEST(vmsplice_goes_both_ways_and_stops_when_the_pipe_is_full)
{
	static char big[1 << 20];
	int ends[2];
	OK(pipe(ends));
	const struct iovec parts[] = {{"ab", 2}, {"cd", 2}};
	assert_int_equal(vmsplice(ends[1], parts, 2, 0), 4);
	const struct iovec whole = {big, sizeof big};
	assert_int_equal(vmsplice(ends[0], &whole, 1, 0), 4);
	assert_string_equal(big, "abcd");
	assert_in_range(OK(vmsplice(ends[1], &whole, 1, 0)), 1, sizeof big - 1);
	FAILS(vmsplice(ends[1], &whole, 1, SPLICE_F_NONBLOCK), EAGAIN);
	signal(SIGPIPE, SIG_IGN);
	OK(close(ends[0]));
	FAILS(vmsplice(ends[1], &whole, 1, 0), EPIPE);
}
