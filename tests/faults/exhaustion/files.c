/* Watches, locks, paths and mounts; and what takes a descriptor on the host. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/faults/exhaustion/exhaust.h"

/* fs.inotify.max_user_instances */
#define MAX_INOTIFY_INSTANCES 128
#define WATCHED_FILES 2000
#define MISSING_NAMES 40000
#define STACK_DOUBLINGS 16
#define NUMBER_OF_LISTMOUNT 458

static const char *name_of(long number)
{
	static char name[32];
	snprintf(name, sizeof name, "%ld", number);
	return name;
}

TEST(watch_instances)
{
	assert_int_equal(EXHAUST(inotify_init()), MAX_INOTIFY_INSTANCES);
	assert_int_equal(errno, EMFILE);
	descriptors_close();
	OK(inotify_init());
}

TEST(watches)
{
	for (long i = 0; i < WATCHED_FILES; i++)
		OK(mknod(name_of(i), S_IFREG | 0600, 0));
	int watcher = -1;
	EXHAUST(count % WATCHED_FILES == 0 && (watcher = inotify_init()) < 0
	                ? -1
	                : inotify_add_watch(watcher, name_of(count % WATCHED_FILES), IN_MODIFY));
	assert_true(errno == ENOSPC || errno == ENOMEM);
	descriptors_close();
	expect_life_goes_on();
}

static int lock_set(int fd, int command, short type, off_t start, off_t length)
{
	return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

/* The gaps keep them from joining. */
TEST(locks_of_one_owner)
{
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	const long made = EXHAUST(lock_set(file, F_SETLK, F_WRLCK, 4 * count, 3));
	assert_int_equal(errno, ENOLCK);
	FAILS(lock_set(file, F_SETLK, F_UNLCK, 1, 1), ENOLCK);
	for (long i = 0; i < made; i += 2)
		OK(lock_set(file, F_SETLK, F_UNLCK, 4 * i, 3));
	for (long i = 0; i < made / 2; i++)
		FAILS(lock_set(file, F_OFD_SETLK, F_RDLCK, 8 * i, 5), EAGAIN);
	OK(close(file));
	expect_life_goes_on();
}

static int shared_locks_add(long number)
{
	const int file = open("file", O_RDONLY | O_CREAT, 0600);
	return file < 0 || flock(file, LOCK_SH) < 0 ? -1 : lock_set(file, F_OFD_SETLK, F_RDLCK, number, 0);
}

TEST(locks_of_many_owners)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){MANY_DESCRIPTORS, MANY_DESCRIPTORS}));
	assert_true(EXHAUST(shared_locks_add(count)) > 10000);
	assert_true(errno == ENOLCK || errno == ENOMEM);
	descriptors_close();
	OK(lock_set(OK(open("file", O_WRONLY)), F_SETLK, F_WRLCK, 0, 0));
	expect_life_goes_on();
}

static int folder_descend(void)
{
	return mkdir("deep", 0700) < 0 ? -1 : chdir("deep");
}

TEST(path_depth)
{
	const int top = OK(open(".", O_PATH));
	const long depth = EXHAUST(folder_descend());
	assert_true(errno == ENOSPC || errno == ENOMEM || errno == ENAMETOOLONG);
	assert_true(depth * (long)sizeof "deep" > PATH_MAX);
	rmdir("deep");
	for (long i = 0; i < depth; i++) {
		OK(chdir(".."));
		OK(rmdir("deep"));
		char path[PATH_MAX];
		if (i == 0)
			FAILS(readlink("/proc/self/cwd", path, sizeof path), ENAMETOOLONG);
	}
	OK(fchdir(top));
	expect_life_goes_on();
}

/* The cache of names must give way, and not be what uses the memory up. */
TEST(missing_names)
{
	char name[NAME_MAX + 1];
	for (long i = 0; i < MISSING_NAMES; i++) {
		snprintf(name, sizeof name, "%0*ld", NAME_MAX, i);
		FAILS(access(name, F_OK), ENOENT);
	}
	expect_life_goes_on();
}

static long lines_count(const char *path)
{
	const int file = OK(open(path, O_RDONLY));
	char piece[PAGE_BYTES];
	long count = 0;
	for (ssize_t length; (length = OK(read(file, piece, sizeof piece)));)
		for (ssize_t i = 0; i < length; i++)
			count += piece[i] == '\n';
	OK(close(file));
	return count;
}

static long mounts_list(void)
{
	static uint64_t ids[2 << STACK_DOUBLINGS];
	const struct {
		uint32_t size, spare;
		uint64_t top, after;
	} request = {.size = sizeof request, .top = UINT64_MAX};
	return OK(syscall(NUMBER_OF_LISTMOUNT, &request, ids, sizeof ids / sizeof *ids, 0));
}

/* Each bind of a shared mount onto itself doubles the stack, up to fs.mount-max. */
TEST(stacked_mounts)
{
	OK(mkdir("outer", 0700));
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWNS));
		const long before = mounts_list();
		OK(mount("none", "outer", "tmpfs", 0, NULL));
		OK(mkdir("outer/stack", 0700));
		OK(mount("none", "outer/stack", "tmpfs", 0, NULL));
		OK(mount(NULL, "outer/stack", NULL, MS_SHARED, NULL));
		assert_int_equal(EXHAUST(mount("outer/stack", "outer/stack", NULL, MS_BIND, NULL)),
		                 STACK_DOUBLINGS);
		assert_int_equal(errno, ENOSPC);
		const long total = before + 1 + (1 << STACK_DOUBLINGS);
		assert_int_equal(lines_count("/proc/self/mountinfo"), total);
		assert_int_equal(lines_count("/proc/self/mounts"), total);
		assert_int_equal(mounts_list(), total);
		OK(umount2("outer", MNT_DETACH));
		assert_int_equal(mounts_list(), before);
	}
	expect_exit(child, 0);
	expect_life_goes_on();
}

static int tmpfs_add(const char *name)
{
	return mkdir(name, 0700) < 0 ? -1 : mount("none", name, "tmpfs", 0, NULL);
}

/* Each unmount must look only at the watches of its own filesystem. */
TEST(watched_filesystems)
{
	OK(mkdir("outer", 0700));
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWNS));
		OK(mount("none", "outer", "tmpfs", 0, NULL));
		OK(chdir("outer"));
		const int watcher = OK(inotify_init1(IN_NONBLOCK));
		EXHAUST(tmpfs_add(name_of(count)) < 0
		                ? -1
		                : inotify_add_watch(watcher, name_of(count), IN_MODIFY));
		assert_true(errno == ENOSPC || errno == ENOMEM);
		OK(umount2(".", MNT_DETACH));
		FAILS(inotify_rm_watch(watcher, 1), EINVAL);
	}
	expect_exit(child, 0);
	expect_life_goes_on();
}

TEST(host_files)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100000, 100000}));
	const int first = OK(open("first", O_RDWR | O_CREAT, 0600));
	assert_true(EXHAUST(open(name_of(count), O_RDWR | O_CREAT, 0600)) > 10);
	assert_int_equal(errno, ENFILE);
	assert_int_equal(write(first, "x", 1), 1);
	OK(fsync(first));
	descriptors_close();
	expect_life_goes_on();
}

static int mapped_memfd_new(void)
{
	const int file = memfd_create("memory", 0);
	if (file < 0 || ftruncate(file, PAGE_BYTES) < 0)
		return -1;
	return mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, file, 0) == MAP_FAILED ? -1 : close(file);
}

TEST(mapped_memfds)
{
	pid_t child;
	CHILD (child) {
		EXHAUST(mapped_memfd_new());
		assert_true(errno == ENFILE || errno == ENOMEM);
	}
	expect_exit(child, 0);
	expect_life_goes_on();
}
