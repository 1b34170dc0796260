/* Reading, writing, seeking and copying. */
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

#include "tests/syscalls/fs_files/files.h"

TEST(positional_transfers_leave_the_offset_alone)
{
	const int fd = file_with("file", "abcdef");
	char buffer[8] = "";
	assert_int_equal(read(fd, buffer, 2), 2);
	assert_int_equal(pwrite(fd, "X", 1, 4), 1);
	assert_int_equal(pread(fd, buffer, sizeof buffer, 3), 3);
	assert_string_equal(buffer, "dXf");
	assert_int_equal(lseek(fd, 0, SEEK_CUR), 2);
	int unread;
	OK(ioctl(fd, FIONREAD, &unread));
	assert_int_equal(unread, 4);
	FAILS(pread(fd, buffer, 1, -1), EINVAL);
	FAILS(pread(fd, buffer, 2, INT64_MAX), EINVAL);
}

TEST(transfers_need_the_right_kind_of_descriptor)
{
	int ends[2];
	char byte;
	OK(pipe(ends));
	make_file("file", "x");
	FAILS(read(OK(open("file", O_WRONLY)), &byte, 1), EBADF);
	FAILS(write(OK(open("file", O_RDONLY)), "x", 1), EBADF);
	FAILS(read(OK(open(".", O_RDONLY)), &byte, 1), EISDIR);
	FAILS(pread(ends[0], &byte, 1, 0), ESPIPE);
	FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
	FAILS(fsync(ends[0]), EINVAL);
	FAILS(ftruncate(OK(open("file", O_RDONLY)), 0), EINVAL);
}

TEST(appending_ignores_the_offset)
{
	const int plain = file_with("file", "a");
	const int appending = OK(open("file", O_WRONLY | O_APPEND));
	assert_int_equal(write(appending, "b", 1), 1);
	assert_int_equal(lseek(appending, 0, SEEK_CUR), 2);
	assert_int_equal(pwrite(appending, "c", 1, 0), 1);
	assert_int_equal(pwritev2(plain, &(struct iovec){"d", 1}, 1, 0, RWF_APPEND), 1);
	expect_contents("file", "abcd");
	FAILS(pwritev2(plain, &(struct iovec){"d", 1}, 1, 0, 1 << 30), EOPNOTSUPP);
}

TEST(vectors_are_filled_in_order_and_may_be_empty)
{
	const int fd = file_with("file", "0123456789");
	char reversed[11] = "";
	struct iovec vectors[20] = {{0}};
	for (int i = 0; i < 10; i++)
		vectors[2 * i + 1] = (struct iovec){&reversed[9 - i], 1};
	assert_int_equal(readv(fd, vectors, 20), 10);
	assert_string_equal(reversed, "9876543210");
	assert_int_equal(writev(fd, vectors, 6), 3);
	expect_contents("file", "0123456789012");
	FAILS(syscall(SYS_readv, fd, vectors, IOV_MAX + 1), EINVAL);
	FAILS(syscall(SYS_readv, fd, BAD_ADDRESS, 1), EFAULT);
	vectors[1].iov_len = SIZE_MAX;
	FAILS(readv(fd, vectors, 2), EINVAL);
}

TEST(a_fault_shortens_a_transfer)
{
	const size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	OK(mprotect(pages + page, page, PROT_NONE));
	const int fd = file_with("file", "");
	FAILS(write(fd, pages + page, 1), EFAULT);
	assert_int_equal(write(fd, pages, 2 * page), page);
	assert_int_equal(status_of("file").st_size, page);
	OK(ftruncate(fd, 2 * page));
	assert_int_equal(pread(fd, pages, 2 * page, 0), page);
	FAILS(pread(fd, pages + page, 1, 0), EFAULT);
}

TEST(seeking_finds_ends_data_and_holes)
{
	const int fd = file_with("file", "data");
	assert_int_equal(lseek(fd, -1, SEEK_END), 3);
	FAILS(lseek(fd, -4, SEEK_CUR), EINVAL);
	FAILS(lseek(fd, 0, 5), EINVAL);
	assert_int_equal(lseek(fd, 1, SEEK_DATA), 1);
	assert_int_equal(lseek(fd, 1, SEEK_HOLE), 4);
	FAILS(lseek(fd, 4, SEEK_DATA), ENXIO);
	assert_int_equal(lseek(fd, 100, SEEK_SET), 100);
	assert_int_equal(status_of("file").st_size, 4);
}

TEST(the_size_limit_shortens_a_write_then_signals)
{
	const int fd = file_with("file", "");
	pid_t child;
	CHILD (child) {
		OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4}));
		OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
		signal(SIGXFSZ, SIG_IGN);
		assert_int_equal(write(fd, "abcdef", 6), 4);
		FAILS(ftruncate(fd, 5), EFBIG);
		signal(SIGXFSZ, SIG_DFL);
		OK(write(fd, "g", 1));
	}
	expect_killed(child, SIGXFSZ);
	expect_contents("file", "abcd");
}

TEST(space_is_allocated_and_synced)
{
	const int fd = file_with("file", "");
	OK(fallocate(fd, 0, 0, 8192));
	OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 8192, 4096));
	assert_int_equal(status_of("file").st_size, 8192);
	FAILS(fallocate(fd, 0, 0, 0), EINVAL);
	FAILS(fallocate(fd, FALLOC_FL_PUNCH_HOLE, 0, 1), EOPNOTSUPP);
	FAILS(fallocate(fd, 0, INT64_MAX, 1), EFBIG);

	OK(sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE));
	FAILS(sync_file_range(fd, -1, 0, SYNC_FILE_RANGE_WRITE), EINVAL);
	FAILS(sync_file_range(fd, 0, 0, 8), EINVAL);
	OK(fdatasync(fd));
	OK(fsync(OK(open(".", O_RDONLY))));
	OK(readahead(fd, 0, 4096));
	assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	assert_int_equal(posix_fadvise(fd, 0, 0, 99), EINVAL);
}

TEST(sendfile_and_copy_file_range_move_the_right_offsets)
{
	const int from = file_with("from", "abcdef");
	const int to = file_with("to", "");
	off_t offset = 4;
	assert_int_equal(sendfile(to, from, &offset, 100), 2);
	assert_int_equal(offset, 6);
	assert_int_equal(sendfile(to, from, NULL, 1), 1);
	assert_int_equal(copy_file_range(from, NULL, to, NULL, 2, 0), 2);
	offset = 0;
	assert_int_equal(copy_file_range(from, NULL, to, &offset, 1, 0), 1);
	assert_int_equal(lseek(from, 0, SEEK_CUR), 4);
	expect_contents("to", "dfabc");

	FAILS(copy_file_range(from, &(off_t){0}, from, &(off_t){1}, 2, 0), EINVAL);
	FAILS(copy_file_range(from, NULL, OK(open("to", O_WRONLY | O_APPEND)), NULL, 1, 0), EBADF);
	FAILS(sendfile(OK(open("to", O_WRONLY | O_APPEND)), from, NULL, 1), EINVAL);
}

TEST(sendfile_stops_at_a_full_pipe_and_loses_nothing)
{
	const int fd = file_with("file", "");
	OK(ftruncate(fd, 1 << 20));
	int ends[2];
	OK(pipe(ends));
	const int capacity = OK(fcntl(ends[1], F_GETPIPE_SZ));
	assert_int_equal(sendfile(ends[1], fd, NULL, 1 << 20), capacity);
	assert_int_equal(lseek(fd, 0, SEEK_CUR), capacity);
}
