/* /dev/fuse: the test is the server, a child is the user, and the mount is in a namespace of their own. */
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define FILE_ID 2

static int device;
static union {
	struct fuse_in_header header;
	char bytes[FUSE_MIN_READ_BUFFER];
} request;

static void file_write(const char *path, const char *text)
{
	const int fd = OK(open(path, O_WRONLY));
	OK(write(fd, text, strlen(text)));
	OK(close(fd));
}

static void namespaces_enter(void)
{
	char user_map[32];
	char group_map[32];
	snprintf(user_map, sizeof user_map, "0 %u 1", geteuid());
	snprintf(group_map, sizeof group_map, "0 %u 1", getegid());
	if (access("/dev/fuse", R_OK | W_OK) < 0 || unshare(CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0)
		test_skip("FUSE cannot be mounted here");
	file_write("/proc/self/setgroups", "deny");
	file_write("/proc/self/uid_map", user_map);
	file_write("/proc/self/gid_map", group_map);
	OK(mkdir("mount", 0755));
	device = OK(open("/dev/fuse", O_RDWR));
}

static int mount_with(int fd, const char *options)
{
	char all[128];
	snprintf(all, sizeof all, "fd=%d,%s", fd, options);
	return mount("test", "mount", "fuse.test", 0, all);
}

/* Returns what follows the header. */
static const void *expect_request(uint32_t opcode)
{
	const ssize_t length = OK(read(device, &request, sizeof request));
	assert_int_equal(length, request.header.len);
	assert_int_equal(request.header.opcode, opcode);
	return &request.header + 1;
}

static long answer(uint64_t unique, int error, const void *body, size_t size)
{
	struct fuse_out_header header = {.len = sizeof header + size, .error = error, .unique = unique};
	return writev(device, (struct iovec[]){{&header, sizeof header}, {(void *)body, size}}, 2);
}

static void serve(void)
{
	namespaces_enter();
	OK(mount_with(device, "rootmode=40000,user_id=0,group_id=0"));
	const struct fuse_init_in *offer = expect_request(FUSE_INIT);
	assert_int_equal(offer->major, 7);
	const struct fuse_init_out accepted = {.major = 7, .minor = 31, .max_write = 4096};
	OK(answer(request.header.unique, 0, &accepted, sizeof accepted));
}

/* A child that expects this result, 0 or an errno, of looking up one name. */
static pid_t user_start(int error)
{
	pid_t user;
	CHILD (user) {
		OK(close(device));
		const int fd = open("mount/name", O_PATH);
		assert_int_equal(fd < 0 ? errno : 0, error);
	}
	assert_string_equal(expect_request(FUSE_LOOKUP), "name");
	return user;
}

static const struct fuse_entry_out lasting_entry = {.nodeid = FILE_ID,
                                                    .entry_valid = 1000,
                                                    .attr_valid = 1000,
                                                    .attr = {.ino = 77, .mode = S_IFREG | 0644, .nlink = 1}};

TEST(a_mount_needs_an_unused_device_and_its_options)
{
	namespaces_enter();
	FAILS(read(device, &request, sizeof request), EPERM);
	FAILS(mount_with(device, "rootmode=40000"), EINVAL);
	FAILS(mount_with(device, "rootmode=40000,user_id=0,group_id=0,unknown"), EINVAL);
	FAILS(mount_with(device, "rootmode=40000,user_id=99999999999,group_id=0"), EINVAL);
	FAILS(mount_with(OK(open(".", O_RDONLY)), "rootmode=40000,user_id=0,group_id=0"), EINVAL);
	OK(mount_with(device, "rootmode=40000,user_id=0,group_id=0"));
	FAILS(read(device, &request, 100), EINVAL);
}

TEST(a_name_is_cached_until_the_server_withdraws_it)
{
	serve();
	pid_t user = user_start(0);
	assert_int_equal(request.header.nodeid, FUSE_ROOT_ID);
	assert_int_equal(request.header.pid, user);
	OK(answer(request.header.unique, 0, &lasting_entry, sizeof lasting_entry));
	expect_exit(user, 0);
	struct stat status;
	OK(stat("mount/name", &status));
	assert_int_equal(status.st_ino, 77);

	const struct __attribute__((packed)) {
		struct fuse_notify_inval_entry_out head;
		char name[5];
	} notice = {{.parent = FUSE_ROOT_ID, .namelen = 4}, "name"};
	OK(answer(0, FUSE_NOTIFY_INVAL_ENTRY, &notice, sizeof notice));
	const struct fuse_forget_in *forget = expect_request(FUSE_FORGET);
	assert_int_equal(forget->nlookup, 1);
	user = user_start(ENOENT);
	OK(answer(request.header.unique, -ENOENT, NULL, 0));
	expect_exit(user, 0);
}

TEST(bad_replies_are_refused)
{
	serve();
	pid_t user = user_start(EIO);
	FAILS(write(device, "short", 5), EINVAL);
	FAILS(answer(request.header.unique + 1000, 0, NULL, 0), ENOENT);
	FAILS(answer(request.header.unique, 1, NULL, 0), EINVAL);
	FAILS(answer(request.header.unique, -512, NULL, 0), EINVAL);
	FAILS(answer(request.header.unique, 0, &request, 1000), EINVAL);
	expect_exit(user, 0);

	user = user_start(EIO);
	const struct fuse_entry_out typeless = {.nodeid = FILE_ID, .attr = {.mode = 0644}};
	OK(answer(request.header.unique, 0, &typeless, sizeof typeless));
	expect_exit(user, 0);
}

static void signal_ignore(int number)
{
	(void)number;
}

TEST(a_signal_asks_the_server_to_give_up)
{
	serve();
	OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = signal_ignore}, NULL));
	const pid_t user = user_start(EINTR);
	const uint64_t unique = request.header.unique;
	OK(kill(user, SIGUSR1));
	const struct fuse_interrupt_in *interrupt = expect_request(FUSE_INTERRUPT);
	assert_int_equal(interrupt->unique, unique);
	OK(answer(unique, -EINTR, NULL, 0));
	expect_exit(user, 0);
}

TEST(a_waiting_user_can_be_killed)
{
	serve();
	pid_t user;
	CHILD (user) {
		OK(open("mount/name", O_PATH));
	}
	assert_int_equal(poll(&(struct pollfd){device, POLLIN, 0}, 1, -1), 1);
	OK(kill(user, SIGKILL));
	expect_killed(user, SIGKILL);
	assert_int_equal(poll(&(struct pollfd){device, POLLIN, 0}, 1, 0), 0);
}

TEST(users_fail_once_the_server_is_gone)
{
	serve();
	const pid_t user = user_start(ECONNABORTED);
	OK(close(device));
	expect_exit(user, 0);
	FAILS(open("mount/name", O_PATH), ENOTCONN);
	OK(umount("mount"));
}

TEST(the_server_hears_of_an_unmount)
{
	serve();
	OK(umount("mount"));
	FAILS(read(device, &request, sizeof request), ENODEV);
}
