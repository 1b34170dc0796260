/* Calls that are too new or too old for the C library to wrap. */
#include <sys/mman.h>
#include <utime.h>

#include "tests/syscalls/fs_files/files.h"

enum {
	NUMBER_OF_CACHESTAT = 451,
	NUMBER_OF_FCHMODAT2 = 452,
	NUMBER_OF_SETXATTRAT = 463,
	NUMBER_OF_GETXATTRAT = 464,
	NUMBER_OF_LISTXATTRAT = 465,
	NUMBER_OF_REMOVEXATTRAT = 466,
};

TEST(fchmodat2_refuses_a_symlink_and_takes_a_path_descriptor)
{
	make_file("file", "");
	OK(symlink("file", "link"));
	const long result = syscall(NUMBER_OF_FCHMODAT2, OK(open("file", O_PATH)), "", 0600, AT_EMPTY_PATH);
	require_host_support(result);
	OK(result);
	FAILS(syscall(NUMBER_OF_FCHMODAT2, AT_FDCWD, "link", 0700, AT_SYMLINK_NOFOLLOW), EOPNOTSUPP);
	assert_int_equal(status_of("file").st_mode, S_IFREG | 0600);
}

TEST(cachestat_counts_written_pages_and_not_holes)
{
	const uint64_t page = getpagesize();
	const int fd = OK(memfd_create("pages", 0));
	OK(pwrite(fd, "x", 1, 0));
	OK(pwrite(fd, "x", 1, 1024 * page));
	uint64_t counts[5];
	const long result = syscall(NUMBER_OF_CACHESTAT, fd, (uint64_t[]){0, 0}, counts, 0);
	require_host_support(result);
	OK(result);
	assert_true(counts[0] >= 2 && counts[0] < 1024);
	OK(syscall(NUMBER_OF_CACHESTAT, fd, (uint64_t[]){600 * page, page}, counts, 0));
	assert_int_equal(counts[0], 0);
}

TEST(extended_attributes_are_reached_from_a_directory)
{
	make_file("file", "");
	char value[64] = "value";
	struct {
		char *value;
		uint32_t size, flags;
	} arguments = {value, 3, 0};
	const int top = OK(open(".", O_PATH));
	const long result =
	        syscall(NUMBER_OF_SETXATTRAT, top, "file", 0, "user.a", &arguments, sizeof arguments);
	require_host_support(result);
	if (result < 0 && errno == EOPNOTSUPP)
		test_skip("the filesystem has no user attributes");
	OK(result);
	assert_int_equal(
	        syscall(NUMBER_OF_GETXATTRAT, top, "file", 0, "user.a", &arguments, sizeof arguments), 3);
	assert_true(syscall(NUMBER_OF_LISTXATTRAT, top, "file", 0, value, sizeof value) >=
	            (long)sizeof "user.a");
	OK(syscall(NUMBER_OF_REMOVEXATTRAT, top, "file", 0, "user.a"));
	FAILS(syscall(NUMBER_OF_REMOVEXATTRAT, top, "file", 0, "user.a"), ENODATA);
}

#ifdef SYS_utime
TEST(the_old_calls_set_times)
{
	make_file("file", "");
	OK(syscall(SYS_utime, "file", &(struct utimbuf){10, 20}));
	assert_int_equal(status_of("file").st_mtime, 20);
	OK(syscall(SYS_utimes, "file", (long[]){1, 2, 3, 4}));
	assert_int_equal(status_of("file").st_mtim.tv_nsec, 4000);
	FAILS(syscall(SYS_futimesat, AT_FDCWD, "file", (long[]){1, 1000000, 3, 4}), EINVAL);
}
#endif

#ifdef SYS_ustat
TEST(the_old_calls_find_filesystems)
{
	char buffer[64];
	OK(syscall(SYS_ustat, status_of("/proc").st_dev, buffer));
	FAILS(syscall(SYS_ustat, -1, buffer), EINVAL);

	const long index = syscall(SYS_sysfs, 1, "proc");
	require_host_support(index);
	assert_true(OK(index) < syscall(SYS_sysfs, 3));
	OK(syscall(SYS_sysfs, 2, index, buffer));
	assert_string_equal(buffer, "proc");
}
#endif
