/* Modes, owners, times and extended attributes. */
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/xattr.h>

#include "tests/syscalls/fs_files/files.h"

TEST(modes_guard_files_and_directories)
{
	drop_root();
	OK(mkdir("directory", 0755));
	make_file("directory/file", "");
	OK(chmod("directory/file", 0400));
	OK(access("directory/file", R_OK));
	FAILS(access("directory/file", W_OK), EACCES);
	FAILS(open("directory/file", O_RDONLY | O_TRUNC), EACCES);
	FAILS(truncate("directory/file", 0), EACCES);

	OK(chmod("directory", 0500));
	FAILS(unlink("directory/file"), EACCES);
	FAILS(mkdir("directory/new", 0755), EACCES);
	FAILS(rename("directory/file", "moved"), EACCES);
	OK(chmod("directory", 0600));
	FAILS(access("directory/file", F_OK), EACCES);
	FAILS(chdir("directory"), EACCES);
	OK(chmod("directory", 0700));
	FAILS(chown("directory", 0, -1), EPERM);
	FAILS(mknod("device", S_IFCHR | 0600, makedev(1, 3)), EPERM);
}

TEST(only_an_owner_changes_or_removes_a_file_in_a_sticky_directory)
{
	require_root();
	OK(mkdir("sticky", 0755));
	OK(chmod("sticky", 01777));
	make_file("sticky/file", "");
	OK(chmod("sticky/file", 0666));
	drop_root();
	FAILS(unlink("sticky/file"), EPERM);
	FAILS(rename("sticky/file", "sticky/other"), EPERM);
	FAILS(chmod("sticky/file", 0777), EPERM);
	FAILS(utimes("sticky/file", (struct timeval[2]){{1, 0}, {1, 0}}), EPERM);
	OK(utimes("sticky/file", NULL));
}

TEST(access_checks_with_the_real_ids)
{
	require_root();
	OK(chmod(".", 0755));
	make_file("file", "");
	FAILS(access("file", X_OK), EACCES);
	OK(setresuid(65534, 0, 0));
	FAILS(access("file", W_OK), EACCES);
	OK(syscall(SYS_faccessat2, AT_FDCWD, "file", W_OK, AT_EACCESS));
}

TEST(a_set_group_id_directory_passes_on_its_group)
{
	require_root();
	OK(chown(".", -1, 4242));
	OK(chmod(".", 02755));
	OK(mkdir("directory", 0755));
	make_file("file", "");
	assert_int_equal(status_of("file").st_gid, 4242);
	assert_true(status_of("directory").st_mode & S_ISGID);
}

TEST(writing_or_a_new_owner_takes_set_id_bits_away)
{
	drop_root();
	const int fd = file_with("file", "");
	OK(fchmod(fd, 06755));
	assert_int_equal(write(fd, "x", 1), 1);
	assert_int_equal(status_of("file").st_mode & 07777, 0755);
	OK(fchmod(fd, 04755));
	OK(ftruncate(fd, 0));
	assert_int_equal(status_of("file").st_mode & 07777, 0755);
	OK(fchmod(fd, 04755));
	OK(fchown(fd, -1, -1));
	assert_int_equal(status_of("file").st_mode & 07777, 0755);
}

TEST(times_are_set_singly_and_on_symlinks)
{
	const int fd = file_with("file", "");
	OK(symlink("file", "link"));
	OK(futimens(fd, (struct timespec[2]){{100, 1}, {200, 2}}));
	OK(utimensat(AT_FDCWD, "link", (struct timespec[2]){{0, UTIME_OMIT}, {300, 3}}, 0));
	OK(utimensat(AT_FDCWD, "link", (struct timespec[2]){{400, 0}, {500, 0}}, AT_SYMLINK_NOFOLLOW));
	assert_int_equal(status_of("file").st_atim.tv_sec, 100);
	assert_int_equal(status_of("file").st_mtim.tv_nsec, 3);
	assert_int_equal(status_of("link").st_mtim.tv_sec, 500);
	FAILS(futimens(fd, (struct timespec[2]){{0, 1000000000}, {0, 0}}), EINVAL);
	assert_int_equal(write(fd, "x", 1), 1);
	assert_true(status_of("file").st_mtim.tv_sec > 300);
}

TEST(statx_agrees_with_stat)
{
	const int fd = file_with("file", "12345");
	const struct stat basic = status_of("file");
	struct statx status;
	OK(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status));
	assert_int_equal(status.stx_mask & STATX_BASIC_STATS, STATX_BASIC_STATS);
	assert_int_equal(status.stx_size, 5);
	assert_int_equal(status.stx_ino, basic.st_ino);
	assert_int_equal(makedev(status.stx_dev_major, status.stx_dev_minor), basic.st_dev);
	assert_false(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	OK(statx(AT_FDCWD, "/proc", 0, 0, &status));
	assert_true(status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
	FAILS(statx(fd, "", 0, 0, &status), ENOENT);
	FAILS(statx(fd, "", AT_EMPTY_PATH, STATX__RESERVED, &status), EINVAL);
}

TEST(statfs_describes_a_writable_filesystem)
{
	struct statvfs by_name, by_fd;
	OK(statvfs(".", &by_name));
	OK(fstatvfs(OK(open(".", O_PATH)), &by_fd));
	assert_int_equal(by_name.f_fsid, by_fd.f_fsid);
	assert_int_equal(by_name.f_namemax, 255);
	assert_true(by_name.f_blocks > 0);
	assert_false(by_name.f_flag & ST_RDONLY);
}

TEST(handles_tell_files_apart)
{
	union {
		struct file_handle handle;
		char bytes[MAX_HANDLE_SZ + sizeof(struct file_handle)];
	} first = {0}, second = {0};
	int mount_id;
	make_file("file", "");
	OK(link("file", "link"));
	const int result = name_to_handle_at(AT_FDCWD, "file", &first.handle, &mount_id, 0);
	if (result < 0 && errno == EOPNOTSUPP)
		test_skip("the filesystem has no handles");
	FAILS(result, EOVERFLOW);

	second.handle.handle_bytes = MAX_HANDLE_SZ;
	OK(name_to_handle_at(AT_FDCWD, "file", &first.handle, &mount_id, 0));
	OK(name_to_handle_at(AT_FDCWD, "link", &second.handle, &mount_id, 0));
	assert_memory_equal(&first, &second, sizeof first);
	OK(name_to_handle_at(AT_FDCWD, ".", &second.handle, &mount_id, 0));
	assert_memory_not_equal(&first, &second, sizeof first);
}

TEST(extended_attributes_are_kept_and_listed)
{
	drop_root();
	const int fd = file_with("file", "");
	const int result = fsetxattr(fd, "user.name", "value", 5, XATTR_CREATE);
	if (result < 0 && errno == EOPNOTSUPP)
		test_skip("the filesystem has no user attributes");
	OK(result);
	char buffer[256] = "";
	assert_int_equal(getxattr("file", "user.name", NULL, 0), 5);
	FAILS(getxattr("file", "user.name", buffer, 4), ERANGE);
	assert_int_equal(fgetxattr(fd, "user.name", buffer, sizeof buffer), 5);
	assert_string_equal(buffer, "value");
	const ssize_t length = OK(listxattr("file", buffer, sizeof buffer));
	assert_non_null(memmem(buffer, length, "user.name", sizeof "user.name"));

	FAILS(setxattr("file", "user.name", "", 0, XATTR_CREATE), EEXIST);
	FAILS(setxattr("file", "user.other", "", 0, XATTR_REPLACE), ENODATA);
	FAILS(setxattr("file", "trusted.name", "", 0, 0), EPERM);
	FAILS(setxattr("file", "unknown.name", "", 0, 0), EOPNOTSUPP);
	FAILS(setxattr("file", "", "", 0, 0), ERANGE);
	OK(symlink("file", "link"));
	FAILS(lsetxattr("link", "user.name", "", 0, 0), EPERM);
	OK(removexattr("link", "user.name"));
	FAILS(fremovexattr(fd, "user.name"), ENODATA);
}
