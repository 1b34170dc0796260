/* Path walks, and making, moving, listing and removing names. */
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "tests/syscalls/fs_files/files.h"

TEST(forty_symlinks_are_followed_and_no_more)
{
	make_file("0", "end");
	for (int i = 1; i <= 41; i++) {
		char name[16], target[16];
		snprintf(name, sizeof name, "%d", i);
		snprintf(target, sizeof target, "%d", i - 1);
		OK(symlink(target, name));
	}
	expect_contents("40", "end");
	FAILS(open("41", O_RDONLY), ELOOP);
}

TEST(dot_dot_leaves_a_symlinks_target)
{
	OK(mkdir("a", 0755));
	OK(mkdir("a/b", 0755));
	make_file("a/file", "inner");
	OK(symlink("a/b", "link"));
	expect_contents("link/..//./file", "inner");
	assert_true(S_ISDIR(status_of("link/").st_mode));
	FAILS(rmdir("link/"), ENOTDIR);
	assert_int_equal(status_of("/..").st_ino, status_of("/").st_ino);
}

TEST(names_and_paths_have_a_longest_length)
{
	char name[PATH_MAX + 1] = "";
	memset(name, 'n', NAME_MAX);
	OK(mkdir(name, 0755));
	OK(rename(name, "short"));
	name[NAME_MAX] = 'n';
	FAILS(mkdir(name, 0755), ENAMETOOLONG);
	memset(name, '/', PATH_MAX - 1);
	OK(access(name, F_OK));
	name[PATH_MAX - 1] = '/';
	FAILS(access(name, F_OK), ENAMETOOLONG);
}

TEST(a_miss_is_forgotten_when_the_name_is_made)
{
	const char *const names[] = {"directory", "symlink", "fifo", "link", "renamed"};
	for (size_t i = 0; i < 5; i++)
		FAILS(access(names[i], F_OK), ENOENT);
	make_file("file", "");
	OK(mkdir("directory/", 0755));
	OK(symlink(".", "symlink"));
	OK(mkfifo("fifo", 0644));
	OK(link("file", "link"));
	OK(rename("file", "renamed"));
	for (size_t i = 0; i < 5; i++)
		OK(access(names[i], F_OK));
	FAILS(access("file", F_OK), ENOENT);
}

TEST(links_are_counted_and_an_open_file_outlives_them)
{
	const int fd = file_with("file", "data");
	OK(link("file", "link"));
	assert_int_equal(status_of("file").st_nlink, 2);
	assert_int_equal(status_of("file").st_ino, status_of("link").st_ino);
	FAILS(link("file", "link"), EEXIST);
	FAILS(link(".", "directory"), EPERM);
	OK(rename("file", "link"));
	OK(unlink("file"));
	OK(unlink("link"));

	struct stat status;
	OK(fstat(fd, &status));
	assert_int_equal(status.st_nlink, 0);
	char name[32];
	snprintf(name, sizeof name, "/proc/self/fd/%d", fd);
	expect_contents(name, "data");
	char target[PATH_MAX] = "";
	OK(readlink(name, target, sizeof target - 1));
	assert_string_equal(strrchr(target, '/'), "/file (deleted)");
}

TEST(removal_checks_the_type_and_the_name)
{
	OK(mkdir("directory", 0755));
	make_file("directory/file", "");
	FAILS(unlink("directory"), EISDIR);
	FAILS(unlink("directory/file/"), ENOTDIR);
	FAILS(rmdir("directory/file"), ENOTDIR);
	FAILS(rmdir("directory"), ENOTEMPTY);
	FAILS(rmdir("directory/."), EINVAL);
	FAILS(rmdir("directory/.."), ENOTEMPTY);
	FAILS(unlinkat(AT_FDCWD, "directory", 1), EINVAL);
	OK(unlink("directory/file"));
	OK(rmdir("directory/"));
}

TEST(a_removed_working_directory_takes_no_names)
{
	OK(mkdir("gone", 0755));
	OK(chdir("gone"));
	OK(rmdir("../gone"));
	char name[PATH_MAX];
	FAILS(syscall(SYS_getcwd, name, sizeof name), ENOENT);
	FAILS(mkdir("new", 0755), ENOENT);
	FAILS(creat("new", 0644), ENOENT);
	OK(chdir(".."));
	OK(mkdir("gone", 0755));
}

TEST(a_renamed_directory_takes_along_what_is_in_it)
{
	const int top = OK(open(".", O_RDONLY));
	OK(mkdir("old", 0755));
	OK(mkdir("old/inner", 0755));
	OK(mkdir("parent", 0755));
	make_file("old/inner/file", "moved");
	OK(chdir("old/inner"));
	OK(renameat(top, "old", top, "parent/new"));

	char name[PATH_MAX];
	assert_non_null(getcwd(name, sizeof name));
	assert_string_equal(strstr(name, "/parent/"), "/parent/new/inner");
	FAILS(syscall(SYS_getcwd, name, 2), ERANGE);
	OK(fchdir(top));
	expect_contents("parent/new/inner/file", "moved");
	FAILS(access("old/inner/file", F_OK), ENOENT);
}

TEST(rename_refuses_what_would_break_the_tree)
{
	OK(mkdir("a", 0755));
	OK(mkdir("a/b", 0755));
	OK(mkdir("empty", 0755));
	make_file("file", "");
	FAILS(rename("a", "a/b/c"), EINVAL);
	FAILS(rename("a/b", "a"), ENOTEMPTY);
	FAILS(rename("empty", "a"), ENOTEMPTY);
	FAILS(rename("file", "a"), EISDIR);
	FAILS(rename("a", "file"), ENOTDIR);
	FAILS(rename("file", "new/"), ENOTDIR);
	FAILS(rename("a/.", "new"), EBUSY);
	FAILS(rename("file", "/proc/file"), EXDEV);
	OK(rename("a", "empty"));
	OK(access("empty/b", F_OK));
}

TEST(renameat2_exchanges_or_keeps_the_target)
{
	make_file("file", "outer");
	OK(mkdir("directory", 0755));
	make_file("directory/file", "inner");
	FAILS(renameat2(AT_FDCWD, "file", AT_FDCWD, "directory/file", RENAME_NOREPLACE), EEXIST);
	FAILS(renameat2(AT_FDCWD, "file", AT_FDCWD, "missing", RENAME_EXCHANGE), ENOENT);
	FAILS(renameat2(AT_FDCWD, "file", AT_FDCWD, "directory", RENAME_EXCHANGE | RENAME_NOREPLACE), EINVAL);
	OK(renameat2(AT_FDCWD, "file", AT_FDCWD, "directory", RENAME_EXCHANGE));
	expect_contents("directory", "outer");
	expect_contents("file/file", "inner");
}

TEST(a_listing_in_small_pieces_has_each_name_once)
{
	enum {
		FILE_COUNT = 100
	};
	for (int i = 0; i < FILE_COUNT; i++) {
		char name[16];
		snprintf(name, sizeof name, "%c", 128 + i);
		make_file(name, "");
	}
	const int fd = OK(open(".", O_RDONLY));
	struct dirent64 entry;
	FAILS(getdents64(fd, &entry, 8), EINVAL);

	int seen[256] = {0};
	while (OK(getdents64(fd, &entry, 24))) {
		seen[(unsigned char)entry.d_name[0]]++;
		assert_int_equal(entry.d_type, entry.d_name[0] == '.' ? DT_DIR : DT_REG);
		assert_int_equal(lseek(fd, entry.d_off, SEEK_SET), entry.d_off);
	}
	assert_int_equal(seen['.'], 2);
	for (int i = 0; i < FILE_COUNT; i++)
		assert_int_equal(seen[128 + i], 1);
	OK(lseek(fd, 0, SEEK_SET));
	assert_int_equal(getdents64(fd, &entry, 24), 24);
}

#ifdef SYS_getdents
TEST(the_old_listing_has_the_type_last)
{
	unsigned char record[24];
	assert_int_equal(syscall(SYS_getdents, OK(open(".", O_RDONLY)), record, sizeof record),
	                 sizeof record);
	assert_int_equal(record[18], '.');
	assert_int_equal(record[23], DT_DIR);
	FAILS(syscall(SYS_getdents, file_with("file", ""), record, sizeof record), ENOTDIR);
}
#endif

TEST(readlink_truncates_and_adds_no_terminator)
{
	OK(symlink("abcdef", "link"));
	char target[] = "#####";
	assert_int_equal(readlink("link", target, 3), 3);
	assert_string_equal(target, "abc##");
	FAILS(readlink(".", target, 3), EINVAL);
	FAILS(symlink("", "empty"), ENOENT);
}
