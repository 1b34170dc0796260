/* open and its flags, and descriptors. */
#include <linux/close_range.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "tests/syscalls/fs_files/files.h"

TEST(create_applies_the_umask_and_is_exclusive)
{
	umask(027);
	OK(open("file", O_WRONLY | O_CREAT | O_EXCL, 0777));
	assert_int_equal(status_of("file").st_mode, S_IFREG | 0750);
	FAILS(open("file", O_WRONLY | O_CREAT | O_EXCL, 0777), EEXIST);
	assert_int_equal(umask(0), 027);
}

TEST(create_opens_a_file_whose_mode_forbids_it)
{
	drop_root();
	const int fd = OK(open("file", O_RDWR | O_CREAT, 0));
	assert_int_equal(write(fd, "x", 1), 1);
	OK(ftruncate(fd, 0));
	FAILS(open("file", O_RDONLY), EACCES);
}

TEST(create_follows_a_dangling_symlink_unless_exclusive)
{
	OK(symlink("target", "link"));
	FAILS(open("link", O_WRONLY | O_CREAT | O_EXCL, 0644), EEXIST);
	FAILS(open("link", O_WRONLY | O_CREAT | O_NOFOLLOW, 0644), ELOOP);
	OK(creat("link", 0644));
	assert_true(S_ISREG(status_of("target").st_mode));
}

TEST(open_refuses_the_wrong_type)
{
	make_file("file", "");
	FAILS(open("file", O_RDONLY | O_DIRECTORY), ENOTDIR);
	FAILS(open("file/", O_RDONLY), ENOTDIR);
	FAILS(open("file/.", O_RDONLY), ENOTDIR);
	FAILS(open("new/", O_WRONLY | O_CREAT, 0644), EISDIR);
	FAILS(open(".", O_WRONLY), EISDIR);
	FAILS(open(".", O_RDONLY | O_CREAT, 0644), EISDIR);
	FAILS(open("", O_RDONLY), ENOENT);
	FAILS(syscall(SYS_openat, AT_FDCWD, BAD_ADDRESS, O_RDONLY), EFAULT);
	FAILS(openat(OK(open("file", O_RDONLY)), "name", O_RDONLY), ENOTDIR);
	FAILS(openat(-1, "name", O_RDONLY), EBADF);
	OK(openat(-1, "/", O_RDONLY));
}

TEST(open_truncates)
{
	make_file("file", "contents");
	OK(open("file", O_WRONLY | O_TRUNC));
	expect_contents("file", "");
}

TEST(a_path_descriptor_names_a_file_and_no_more)
{
	make_file("file", "x");
	OK(symlink("file", "link"));
	const int fd = OK(open("link", O_PATH | O_NOFOLLOW));
	struct stat status;
	OK(fstat(fd, &status));
	assert_true(S_ISLNK(status.st_mode));
	char target[8];
	assert_int_equal(readlinkat(fd, "", target, sizeof target), 4);
	FAILS(read(fd, target, 1), EBADF);
	FAILS(fchmod(fd, 0600), EBADF);
	FAILS(fcntl(fd, F_SETFL, O_APPEND), EBADF);
	assert_int_equal(fcntl(OK(dup(fd)), F_GETFL), O_PATH | O_NOFOLLOW);
}

TEST(a_temporary_file_gets_a_name_unless_exclusive)
{
	const int fd = open(".", O_TMPFILE | O_RDWR, 0600);
	if (fd < 0 && errno == EOPNOTSUPP)
		test_skip("the filesystem has no O_TMPFILE");
	assert_int_equal(write(OK(fd), "kept", 4), 4);
	char name[32];
	snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
	OK(linkat(AT_FDCWD, name, AT_FDCWD, "named", AT_SYMLINK_FOLLOW));
	expect_contents("named", "kept");

	snprintf(name, sizeof name, "/proc/self/fd/%d", OK(open(".", O_TMPFILE | O_RDWR | O_EXCL, 0600)));
	FAILS(linkat(AT_FDCWD, name, AT_FDCWD, "other", AT_SYMLINK_FOLLOW), ENOENT);
	FAILS(open(".", O_TMPFILE | O_RDONLY, 0600), EINVAL);
}

static long open_resolving(int directory, const char *name, uint64_t resolve)
{
	return syscall(SYS_openat2, directory, name, &(struct open_how){.resolve = resolve},
	               sizeof(struct open_how));
}

TEST(openat2_keeps_a_walk_in_bounds)
{
	OK(mkdir("top", 0755));
	make_file("top/inside", "");
	make_file("outside", "");
	OK(symlink("/inside", "top/absolute"));
	const int top = OK(open("top", O_PATH));

	FAILS(open_resolving(top, "../outside", RESOLVE_BENEATH), EXDEV);
	FAILS(open_resolving(top, "absolute", RESOLVE_BENEATH), EXDEV);
	FAILS(open_resolving(top, "absolute", RESOLVE_NO_SYMLINKS), ELOOP);
	OK(open_resolving(top, "absolute", RESOLVE_IN_ROOT));
	OK(open_resolving(top, "/inside", RESOLVE_IN_ROOT));
	FAILS(open_resolving(top, "/proc/self/cwd", RESOLVE_NO_MAGICLINKS), ELOOP);
	FAILS(open_resolving(top, "/proc/self", RESOLVE_NO_XDEV), EXDEV);
	FAILS(open_resolving(top, "inside", RESOLVE_BENEATH | RESOLVE_IN_ROOT), EINVAL);
	FAILS(syscall(SYS_openat2, top, "inside", &(struct open_how){.mode = 0600}, sizeof(struct open_how)),
	      EINVAL);
}

TEST(duplicates_share_an_offset_but_not_close_on_exec)
{
	const int fd = file_with("file", "abcdef");
	assert_int_equal(dup3(fd, 300, O_CLOEXEC), 300);
	assert_int_equal(fcntl(fd, F_DUPFD, 300), 301);
	assert_int_equal(fcntl(300, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(301, F_GETFD), 0);
	OK(lseek(300, 4, SEEK_SET));
	assert_int_equal(lseek(fd, 0, SEEK_CUR), 4);

	assert_int_equal(dup2(300, 300), 300);
	assert_int_equal(dup2(fd, 300), 300);
	assert_int_equal(fcntl(300, F_GETFD), 0);
	OK(ioctl(300, FIOCLEX));
	assert_int_equal(fcntl(300, F_GETFD), FD_CLOEXEC);
	FAILS(dup3(fd, fd, 0), EINVAL);
	FAILS(dup2(fd, -1), EBADF);
	FAILS(dup2(299, 299), EBADF);
}

TEST(the_lowest_descriptor_is_used_up_to_the_limit)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){130, 130}));
	while (OK(dup(0)) < 129)
		continue;
	FAILS(dup(0), EMFILE);
	FAILS(open("file", O_WRONLY | O_CREAT, 0644), EMFILE);
	FAILS(access("file", F_OK), ENOENT);
	FAILS(fcntl(0, F_DUPFD, 130), EINVAL);
	OK(close(100));
	OK(close(64));
	assert_int_equal(dup(0), 64);
	assert_int_equal(dup(0), 100);
}

TEST(close_range_closes_or_marks)
{
	for (int fd = 60; fd < 70; fd++)
		OK(dup2(0, fd));
	OK(syscall(SYS_close_range, 62, 65, 0));
	FAILS(close(62), EBADF);
	FAILS(close(65), EBADF);
	OK(syscall(SYS_close_range, 66, ~0U, CLOSE_RANGE_CLOEXEC));
	assert_int_equal(fcntl(61, F_GETFD), 0);
	assert_int_equal(fcntl(69, F_GETFD), FD_CLOEXEC);
	FAILS(syscall(SYS_close_range, 5, 4, 0), EINVAL);
}

TEST(only_some_status_flags_can_be_set)
{
	const int fd = file_with("file", "");
	OK(fcntl(fd, F_SETFL, O_APPEND | O_NONBLOCK | O_WRONLY | O_SYNC));
	assert_int_equal(fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_CREAT),
	                 O_RDWR | O_APPEND | O_NONBLOCK);
	OK(ioctl(fd, FIONBIO, &(int){0}));
	assert_false(fcntl(fd, F_GETFL) & O_NONBLOCK);
	FAILS(fcntl(fd, 9999), EINVAL);
}
