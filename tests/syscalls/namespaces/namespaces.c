#include <fcntl.h>
#include <grp.h>
#include <linux/nsfs.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define OVERFLOW_ID 65534

static long write_text(const char *path, const char *text)
{
	const int fd = OK(open(path, O_WRONLY));
	const long result = write(fd, text, strlen(text));
	const int error = errno;
	close(fd);
	errno = error;
	return result;
}

static long write_map(const char *path, unsigned inside, unsigned outside, unsigned count)
{
	char line[64];
	snprintf(line, sizeof line, "%u %u %u\n", inside, outside, count);
	return write_text(path, line);
}

/* Some hosts refuse user namespaces, and some grant them without their capabilities. */
static void require_user_namespaces(void)
{
	pid_t child;
	CHILD (child) {
		_exit(unshare(CLONE_NEWUSER) < 0 || unshare(CLONE_NEWUTS) < 0);
	}
	int status;
	OK(waitpid(child, &status, 0));
	if (status != 0) {
		errno = ENOSYS;
		require_host_support(-1);
	}
}

static void become_root_of_new_namespace(void)
{
	require_user_namespaces();
	const uid_t user = geteuid();
	const gid_t group = getegid();
	OK(unshare(CLONE_NEWUSER));
	OK(write_map("/proc/self/uid_map", 0, user, 1));
	OK(write_text("/proc/self/setgroups", "deny"));
	OK(write_map("/proc/self/gid_map", 0, group, 1));
}

static ino_t inode_of(int fd)
{
	struct stat status;
	OK(fstat(fd, &status));
	return status.st_ino;
}

static void expect_host_name(const char *expected)
{
	char name[65];
	OK(gethostname(name, sizeof name));
	assert_string_equal(name, expected);
}

TEST(ids_are_unmapped_until_the_map_is_written)
{
	require_user_namespaces();
	const uid_t user = geteuid();
	const gid_t group = getegid();
	OK(unshare(CLONE_NEWUSER));
	assert_int_equal(getuid(), OVERFLOW_ID);
	FAILS(setuid(0), EINVAL);
	FAILS(unshare(CLONE_NEWUSER), EPERM);

	FAILS(write_map("/proc/self/uid_map", 7, user + 1, 1), EPERM);
	FAILS(write_map("/proc/self/uid_map", 7, user, 2), EPERM);
	OK(write_map("/proc/self/uid_map", 7, user, 1));
	FAILS(write_map("/proc/self/uid_map", 7, user, 1), EPERM);
	assert_int_equal(getuid(), 7);
	struct stat status;
	OK(stat(".", &status));
	assert_int_equal(status.st_uid, 7);

	FAILS(write_map("/proc/self/gid_map", 8, group, 1), EPERM);
	OK(write_text("/proc/self/setgroups", "deny"));
	FAILS(write_text("/proc/self/setgroups", "allow"), EPERM);
	OK(write_map("/proc/self/gid_map", 8, group, 1));
	assert_int_equal(getgid(), 8);
	FAILS(setgroups(0, NULL), EPERM);
}

TEST(malformed_maps_are_refused)
{
	require_user_namespaces();
	OK(unshare(CLONE_NEWUSER));
	const char *maps[] = {"\n",           "0 0",         "0 0 0", "0 0 1 1", "a 0 1", "4294967295 0 1",
	                      "0 0 2\n1 5 1", "0 0 2\n5 1 1"};
	for (size_t i = 0; i < sizeof maps / sizeof maps[0]; i++)
		FAILS(write_text("/proc/self/uid_map", maps[i]), EINVAL);
}

TEST(root_of_a_namespace_has_no_power_outside_it)
{
	become_root_of_new_namespace();
	char name[65] = {0};
	OK(gethostname(name, sizeof name));
	FAILS(sethostname(name, strlen(name)), EPERM);
	FAILS(mknod("device", S_IFCHR | 0600, 0x103), EPERM);
	FAILS(ioctl(OK(open("/proc/self/ns/user", O_RDONLY)), NS_GET_PARENT), EPERM);
}

TEST(chrooted_task_gets_no_user_namespace)
{
	become_root_of_new_namespace();
	OK(chroot("."));
	FAILS(unshare(CLONE_NEWUSER), EPERM);
}

TEST(descriptor_keeps_a_namespace_to_return_to)
{
	become_root_of_new_namespace();
	OK(unshare(CLONE_NEWUTS));
	OK(sethostname("first", 5));
	const int first = OK(open("/proc/self/ns/uts", O_RDONLY));
	OK(unshare(CLONE_NEWUTS));
	expect_host_name("first");
	OK(sethostname("second", 6));
	FAILS(syscall(SYS_sethostname, "second", 65), EINVAL);
	assert_int_not_equal(inode_of(OK(open("/proc/self/ns/uts", O_RDONLY))), inode_of(first));

	FAILS(setns(first, CLONE_NEWNET), EINVAL);
	OK(setns(first, CLONE_NEWUTS));
	expect_host_name("first");
	char link[64] = {0}, expected[64];
	OK(readlink("/proc/self/ns/uts", link, sizeof link - 1));
	snprintf(expected, sizeof expected, "uts:[%lu]", inode_of(first));
	assert_string_equal(link, expected);
}

TEST(pidfd_leads_into_several_namespaces)
{
	require_user_namespaces();
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWUSER | CLONE_NEWUTS | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET));
		OK(sethostname("inner", 5));
		raise(SIGSTOP);
	}
	OK(waitpid(child, NULL, WUNTRACED));
	const int pidfd = OK(syscall(SYS_pidfd_open, child, 0));
	FAILS(setns(pidfd, 0), EINVAL);
	OK(setns(pidfd, CLONE_NEWUSER | CLONE_NEWUTS | CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWNET));
	expect_host_name("inner");
	FAILS(setns(pidfd, CLONE_NEWUSER), EINVAL);
	OK(kill(child, SIGKILL));
	expect_killed(child, SIGKILL);
}

TEST(ioctls_describe_a_namespace)
{
	become_root_of_new_namespace();
	OK(unshare(CLONE_NEWIPC));
	const int ipc = OK(open("/proc/self/ns/ipc", O_RDONLY));
	assert_int_equal(ioctl(ipc, NS_GET_NSTYPE), CLONE_NEWIPC);
	FAILS(ioctl(ipc, NS_GET_PARENT), EINVAL);
	const int owner = OK(ioctl(ipc, NS_GET_USERNS));
	assert_int_equal(inode_of(owner), inode_of(OK(open("/proc/self/ns/user", O_RDONLY))));
	uid_t creator;
	OK(ioctl(owner, NS_GET_OWNER_UID, &creator));
	assert_int_equal(creator, 0);
	FAILS(ioctl(ipc, NS_GET_OWNER_UID, &creator), EINVAL);
}

TEST(new_pid_namespace_is_for_children)
{
	become_root_of_new_namespace();
	const pid_t own = getpid();
	OK(unshare(CLONE_NEWPID));
	assert_int_equal(getpid(), own);
	FAILS(unshare(CLONE_NEWPID), EINVAL);
	pid_t child;
	CHILD (child) {
		_exit(getpid());
	}
	expect_exit(child, 1);
}

TEST(plain_user_needs_a_user_namespace_first)
{
	if (geteuid() == 0)
		OK(setuid(100));
	FAILS(unshare(CLONE_NEWUTS), EPERM);
	FAILS(setns(OK(open("/proc/self/ns/uts", O_RDONLY)), 0), EPERM);
	FAILS(setns(OK(open("/", O_RDONLY)), 0), EINVAL);
	FAILS(unshare(CLONE_PTRACE), EINVAL);
}

static void *leave_and_change_things(void *fd)
{
	FAILS(unshare(CLONE_VM), EINVAL);
	OK(unshare(CLONE_FS | CLONE_FILES));
	umask(077);
	OK(close(*(int *)fd));
	return NULL;
}

TEST(thread_can_have_its_own_files)
{
	umask(022);
	int fd = OK(open("/", O_RDONLY));
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, leave_and_change_things, &fd), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_int_equal(umask(0), 022);
	OK(close(fd));
}

#define PORT_SETTING "/proc/sys/net/ipv4/ip_unprivileged_port_start"

static void drop_root(void)
{
	if (geteuid() != 0)
		return;
	OK(setgid(OVERFLOW_ID));
	OK(setuid(OVERFLOW_ID));
	OK(prctl(PR_SET_DUMPABLE, 1));
}

TEST(root_of_a_namespace_tunes_its_own_network_only)
{
	drop_root();
	become_root_of_new_namespace();
	assert_int_equal(open(PORT_SETTING, O_WRONLY), -1);
	struct statvfs filesystem;
	OK(statvfs(PORT_SETTING, &filesystem));
	if (filesystem.f_flag & ST_RDONLY)
		test_skip("/proc/sys is read-only");

	OK(unshare(CLONE_NEWNET));
	OK(write_text(PORT_SETTING, "80"));
	char value[8] = "";
	OK(read(OK(open(PORT_SETTING, O_RDONLY)), value, sizeof value - 1));
	assert_string_equal(value, "80\n");
	FAILS(open("/proc/sys/kernel/pid_max", O_WRONLY), EACCES);
}

TEST(a_setting_opened_in_a_namespace_does_not_change_the_outer_one)
{
	drop_root();
	require_user_namespaces();
	char before[8] = "", after[8] = "";
	OK(read(OK(open(PORT_SETTING, O_RDONLY)), before, sizeof before - 1));

	/* The child leaves its descriptor in the table that they share. */
	const int slot = OK(dup(STDERR_FILENO));
	const pid_t child = OK(syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0));
	if (child == 0) {
		become_root_of_new_namespace();
		OK(unshare(CLONE_NEWNET));
		_exit(dup2(open(PORT_SETTING, O_WRONLY), slot) < 0);
	}
	int status;
	OK(waitpid(child, &status, 0));
	if (status != 0)
		test_skip("/proc/sys is read-only");

	const long written = write(slot, "7", 1);
	assert_true(written == 1 || errno == EPERM);
	OK(read(OK(open(PORT_SETTING, O_RDONLY)), after, sizeof after - 1));
	assert_string_equal(after, before);
}
