/* Mounts, each test in a user namespace and a mount namespace of its own. */
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "tests/syscalls/fs_files/files.h"

#define NUMBER_OF_STATMOUNT 457
#define NUMBER_OF_LISTMOUNT 458
#define WANT_UNIQUE_MOUNT_ID 0x4000
#define WANT_MOUNT_TYPE 0x20

static void map_to_root(const char *name, unsigned id)
{
	const int fd = OK(open(name, O_WRONLY));
	OK(dprintf(fd, "0 %u 1", id));
	OK(close(fd));
}

static void enter_namespaces(void)
{
	const uid_t user = geteuid();
	const gid_t group = getegid();
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0) {
		struct utsname system;
		OK(uname(&system));
		assert_null(strstr(system.release, "-sentry"));
		test_skip("user namespaces are refused");
	}
	OK(write(OK(open("/proc/self/setgroups", O_WRONLY)), "deny", 4));
	map_to_root("/proc/self/uid_map", user);
	map_to_root("/proc/self/gid_map", group);
}

static void mount_tmpfs(const char *name)
{
	OK(mkdir(name, 0755));
	OK(mount("source", name, "tmpfs", 0, NULL));
}

static void mount_bind(const char *source, const char *name, unsigned long flags)
{
	OK(mkdir(name, 0755));
	OK(mount(source, name, NULL, MS_BIND | flags, NULL));
}

static void change_mount(const char *name, unsigned long flags)
{
	OK(mount(NULL, name, NULL, flags, NULL));
}

static bool is_mountpoint(const char *name)
{
	struct statx status;
	OK(statx(AT_FDCWD, name, 0, 0, &status));
	return status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

TEST(a_mount_hides_what_is_beneath_it)
{
	enter_namespaces();
	OK(mkdir("point", 0755));
	make_file("point/hidden", "");
	OK(mount("source", "point", "tmpfs", 0, NULL));
	FAILS(access("point/hidden", F_OK), ENOENT);
	assert_int_equal(status_of("point/..").st_ino, status_of(".").st_ino);
	FAILS(rmdir("point"), EBUSY);
	FAILS(rename("point", "other"), EBUSY);

	const int fd = file_with("point/file", "still here");
	FAILS(link("point/file", "link"), EXDEV);
	FAILS(umount("point"), EBUSY);
	OK(umount2("point", MNT_DETACH));
	OK(access("point/hidden", F_OK));
	assert_int_equal(lseek(fd, 0, SEEK_END), 10);
	FAILS(umount("point"), EINVAL);
}

TEST(mount_refuses_bad_requests)
{
	enter_namespaces();
	make_file("file", "");
	FAILS(mount("source", ".", "no such type", 0, NULL), ENODEV);
	FAILS(mount("source", "file", "tmpfs", 0, NULL), ENOTDIR);
	FAILS(mount("file", ".", NULL, MS_BIND, NULL), ENOTDIR);
	FAILS(mount(NULL, ".", NULL, MS_PRIVATE, NULL), EINVAL);
	FAILS(mount(NULL, "/", NULL, MS_PRIVATE | MS_SHARED, NULL), EINVAL);
	OK(unshare(CLONE_NEWUSER));
	FAILS(mount("source", ".", "tmpfs", 0, NULL), EPERM);
}

TEST(a_bind_mount_has_flags_of_its_own)
{
	enter_namespaces();
	mount_tmpfs("source");
	make_file("source/file", "shared");
	OK(chmod("source/file", 0755));
	mount_bind("source", "view", 0);
	const int writer = OK(open("view/file", O_WRONLY));
	FAILS(mount(NULL, "view", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), EBUSY);
	OK(close(writer));
	change_mount("view", MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOEXEC);

	expect_contents("view/file", "shared");
	FAILS(open("view/file", O_WRONLY), EROFS);
	FAILS(truncate("view/file", 0), EROFS);
	FAILS(chmod("view/file", 0600), EROFS);
	FAILS(unlink("view/file"), EROFS);
	FAILS(rename("view/file", "view/new"), EROFS);
	FAILS(mkdir("view/new", 0755), EROFS);
	FAILS(execl("view/file", "file", NULL), EACCES);
	struct statvfs status;
	OK(statvfs("view", &status));
	assert_int_equal(status.f_flag & (ST_RDONLY | ST_NOEXEC | ST_NOSUID), ST_RDONLY | ST_NOEXEC);
	OK(unlink("source/file"));
	FAILS(access("view/file", F_OK), ENOENT);
}

TEST(a_writer_that_waits_for_a_lease_keeps_the_mount_writable)
{
	enter_namespaces();
	mount_tmpfs("point");
	make_file("point/file", "");
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	const int reader = OK(open("point/file", O_RDONLY));
	OK(fcntl(reader, F_SETLEASE, F_RDLCK));
	pid_t child;
	CHILD (child)
		OK(open("point/file", O_WRONLY));
	assert_int_equal(sigwaitinfo(&set, NULL), SIGIO);
	FAILS(mount(NULL, "point", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), EBUSY);
	OK(fcntl(reader, F_SETLEASE, F_UNLCK));
	expect_exit(child, 0);
}

TEST(only_a_recursive_bind_takes_inner_mounts_along)
{
	enter_namespaces();
	mount_tmpfs("outer");
	mount_tmpfs("outer/inner");
	mount_bind("outer", "plain", 0);
	mount_bind("outer", "recursive", MS_REC);
	assert_false(is_mountpoint("plain/inner"));
	assert_true(is_mountpoint("recursive/inner"));

	FAILS(mount("outer", "outer/inner", NULL, MS_MOVE, NULL), ELOOP);
	OK(mount("recursive/inner", "plain/inner", NULL, MS_MOVE, NULL));
	assert_true(is_mountpoint("plain/inner"));
	assert_false(is_mountpoint("recursive/inner"));
	change_mount("outer", MS_UNBINDABLE);
	FAILS(mount("outer", "plain", NULL, MS_BIND, NULL), EINVAL);
}

TEST(a_directory_renamed_out_of_a_bind_mount_does_not_lead_out)
{
	enter_namespaces();
	mount_tmpfs("source");
	OK(mkdir("source/shown", 0755));
	OK(mkdir("source/shown/inner", 0755));
	mount_bind("source/shown", "view", 0);
	const int inner = OK(open("view/inner", O_RDONLY));
	OK(rename("source/shown/inner", "source/inner"));
	FAILS(openat(inner, "..", O_RDONLY), ENOENT);
}

TEST(mounts_propagate_to_peers_and_slaves)
{
	enter_namespaces();
	mount_tmpfs("master");
	change_mount("master", MS_SHARED);
	mount_bind("master", "peer", 0);
	mount_bind("master", "slave", 0);
	change_mount("slave", MS_SLAVE);
	change_mount("slave", MS_SHARED);
	mount_bind("slave", "slave of slave", 0);
	change_mount("slave of slave", MS_SLAVE);

	mount_tmpfs("peer/down");
	mount_tmpfs("slave/up");
	assert_true(is_mountpoint("master/down"));
	assert_true(is_mountpoint("slave of slave/down"));
	assert_true(is_mountpoint("slave of slave/up"));
	assert_false(is_mountpoint("master/up"));
	OK(umount("master/down"));
	assert_false(is_mountpoint("peer/down"));
	assert_false(is_mountpoint("slave of slave/down"));

	mount_bind("master", "master/itself", MS_REC);
	assert_true(is_mountpoint("peer/itself"));
	OK(umount2("master", MNT_DETACH));
	assert_false(is_mountpoint("peer/itself"));
}

TEST(an_unmount_spares_a_counterpart_that_has_a_mount_of_its_own)
{
	enter_namespaces();
	mount_tmpfs("master");
	change_mount("master", MS_SHARED);
	mount_bind("master", "peer", 0);
	mount_bind("master", "slave", 0);
	change_mount("slave", MS_SLAVE);
	mount_tmpfs("master/outer");
	mount_tmpfs("master/outer/kept");
	mount_tmpfs("master/outer/lost");
	mount_tmpfs("slave/outer/kept/own");

	OK(umount2("master/outer", MNT_DETACH));
	assert_false(is_mountpoint("peer/outer"));
	assert_true(is_mountpoint("slave/outer/kept/own"));
	assert_false(is_mountpoint("slave/outer/lost"));
}

TEST(a_less_privileged_namespace_cannot_undo_mounts)
{
	enter_namespaces();
	mount_tmpfs("outer");
	OK(mkdir("outer/cover", 0755));
	make_file("outer/cover/hidden", "");
	OK(mount("source", "outer/cover", "tmpfs", 0, NULL));
	change_mount("outer/cover", MS_REMOUNT | MS_BIND | MS_RDONLY);
	enter_namespaces();
	FAILS(umount("outer/cover"), EINVAL);
	FAILS(mount(NULL, "outer/cover", NULL, MS_REMOUNT | MS_BIND, NULL), EPERM);
	OK(mkdir("plain", 0755));
	FAILS(mount("outer", "plain", NULL, MS_BIND, NULL), EINVAL);

	mount_bind("outer", "recursive", MS_REC);
	const int detached = OK(open("recursive", O_RDONLY));
	OK(umount2("recursive", MNT_DETACH));
	FAILS(faccessat(detached, "cover/hidden", F_OK, 0), ENOENT);
}

TEST(propagation_does_not_undo_a_locked_mount)
{
	enter_namespaces();
	mount_tmpfs("outer");
	mount_tmpfs("outer/cover");
	enter_namespaces();
	change_mount("outer", MS_SHARED);
	mount_bind("outer", "copy", MS_REC);
	OK(umount2("copy", MNT_DETACH));
	assert_true(is_mountpoint("outer/cover"));
}

TEST(a_propagated_tree_goes_with_its_locked_mounts)
{
	enter_namespaces();
	mount_tmpfs("outer");
	mount_tmpfs("outer/cover");
	enter_namespaces();
	mount_tmpfs("master");
	change_mount("master", MS_SHARED);
	mount_bind("master", "peer", 0);
	mount_bind("outer", "master/copy", MS_REC);
	assert_true(is_mountpoint("peer/copy/cover"));
	OK(umount2("master/copy", MNT_DETACH));
	assert_false(is_mountpoint("peer/copy"));
}

TEST(a_new_namespace_keeps_a_working_directory_that_was_renamed_out_of_the_root)
{
	enter_namespaces();
	mount_tmpfs("source");
	OK(mkdir("source/shown", 0755));
	OK(mkdir("source/shown/inner", 0755));
	const int source = OK(open("source", O_RDONLY));
	mount_bind("source/shown", "root", 0);
	OK(chdir("root"));
	OK(syscall(SYS_pivot_root, ".", "."));
	OK(umount2(".", MNT_DETACH));

	mount_tmpfs("/inner/point");
	OK(chdir("/inner/point"));
	make_file("file", "kept");
	OK(renameat(source, "shown/inner", source, "inner"));
	OK(unshare(CLONE_NEWNS));
	expect_contents("file", "kept");
}

TEST(a_name_that_only_another_namespace_covers_can_be_removed)
{
	enter_namespaces();
	int mounted[2], removed[2];
	OK(pipe(mounted));
	OK(pipe(removed));
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWNS));
		mount_tmpfs("point");
		OK(write(mounted[1], "", 1));
		OK(read(removed[0], &(char){0}, 1));
		FAILS(access("point", F_OK), ENOENT);
	}
	OK(read(mounted[0], &(char){0}, 1));
	assert_false(is_mountpoint("point"));
	OK(rmdir("point"));
	OK(write(removed[1], "", 1));
	expect_exit(child, 0);
}

TEST(pivot_root_leaves_nothing_of_the_old_tree)
{
	enter_namespaces();
	mount_tmpfs("root");
	make_file("root/file", "new");
	OK(chdir("root"));
	OK(syscall(SYS_pivot_root, ".", "."));
	OK(umount2(".", MNT_DETACH));
	expect_contents("/../file", "new");
	FAILS(access("/proc", F_OK), ENOENT);
}

TEST(chroot_stops_dot_dot_and_absolute_symlinks)
{
	enter_namespaces();
	OK(mkdir("root", 0755));
	make_file("root/file", "inside");
	OK(symlink("/../file", "root/link"));
	OK(chroot("root"));
	expect_contents("/link", "inside");
	char name[4096];
	OK(syscall(SYS_getcwd, name, sizeof name));
	assert_memory_equal(name, "(unreachable)/", 14);
}

TEST(mountinfo_escapes_names)
{
	enter_namespaces();
	mount_tmpfs("two words\n");
	OK(mkdir("two words\n/part", 0755));
	mount_bind("two words\n/part", "view", 0);

	static char table[1 << 20];
	assert_true(fread(table, 1, sizeof table - 1, fopen("/proc/self/mountinfo", "r")) > 0);
	assert_non_null(strstr(table, "/two\\040words\\012 rw,relatime - tmpfs source rw"));
	assert_non_null(strstr(table, " /part /"));
}

static uint64_t unique_id_of(const char *name)
{
	struct statx status;
	OK(statx(AT_FDCWD, name, 0, WANT_UNIQUE_MOUNT_ID, &status));
	return status.stx_mnt_id;
}

TEST(listmount_and_statmount_describe_mounts)
{
	enter_namespaces();
	mount_tmpfs("outer");
	mount_tmpfs("outer/first");
	mount_tmpfs("outer/second");
	struct {
		uint32_t size, spare;
		uint64_t id, parameter;
	} request = {.size = sizeof request, .id = unique_id_of("outer")};
	uint64_t ids[4];
	const long count = syscall(NUMBER_OF_LISTMOUNT, &request, ids, 4, 0);
	require_host_support(count);
	assert_int_equal(count, 2);
	assert_int_equal(ids[0], unique_id_of("outer/first"));
	request.parameter = ids[0];
	assert_int_equal(syscall(NUMBER_OF_LISTMOUNT, &request, ids, 4, 0), 1);
	assert_int_equal(ids[0], unique_id_of("outer/second"));

	struct {
		uint32_t before[9], type, after[118];
		char strings[64];
	} status;
	request.parameter = WANT_MOUNT_TYPE;
	OK(syscall(NUMBER_OF_STATMOUNT, &request, &status, sizeof status, 0));
	assert_string_equal(status.strings + status.type, "tmpfs");
	FAILS(syscall(NUMBER_OF_STATMOUNT, &request, &status, sizeof status - sizeof status.strings, 0),
	      EOVERFLOW);
}

TEST(names_in_use_outlast_more_names_than_the_cache_holds)
{
	enum {
		NAME_COUNT = 70000
	};
	enter_namespaces();
	mount_tmpfs("many");
	OK(mkdir("many/parent", 0755));
	mount_tmpfs("many/parent/mounted");
	make_file("many/first", "early");
	for (int i = 0; i < NAME_COUNT; i++) {
		char name[32];
		snprintf(name, sizeof name, "many/%d", i);
		OK(mknod(name, S_IFREG | 0644, 0));
	}
	expect_contents("many/first", "early");
	assert_true(is_mountpoint("many/parent/mounted"));
	OK(umount("many/parent/mounted"));
	OK(umount("many"));
}
