/* Watches, paths and mounts; and what takes a descriptor on the host. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/faults/exhaustion/exhaust.h"

/* fs.inotify.max_user_instances */
#define MAX_INOTIFY_INSTANCES 128
#define WATCHED_FILES 2000
#define MISSING_NAMES 40000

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
		if (i == depth / 2)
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

/* Each bind of a shared mount onto itself doubles the stack, up to fs.mount-max. */
TEST(stacked_mounts)
{
	OK(mkdir("stack", 0700));
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWNS));
		const long before = lines_count("/proc/self/mountinfo");
		OK(mount("none", "stack", "tmpfs", 0, NULL));
		OK(mount(NULL, "stack", NULL, MS_SHARED, NULL));
		assert_int_equal(EXHAUST(mount("stack", "stack", NULL, MS_BIND, NULL)), 16);
		assert_int_equal(errno, ENOSPC);
		assert_int_equal(lines_count("/proc/self/mountinfo"), before + (1 << 16));
		assert_int_equal(lines_count("/proc/self/mounts"), before + (1 << 16));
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
