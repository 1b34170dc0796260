/* Mounted tmpfs instances: options, limits and listings. */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096L

static void map_own_id(const char *path, unsigned id)
{
	const int fd = OK(open(path, O_WRONLY));
	OK(dprintf(fd, "0 %u 1\n", id));
	OK(close(fd));
}

/* Mounts on "mounted", in namespaces of the test's own. */
static void tmpfs_mount(const char *options)
{
	const uid_t user = geteuid();
	const gid_t group = getegid();
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
		test_skip("user namespaces are refused");
	const int setgroups = open("/proc/self/setgroups", O_WRONLY);
	if (setgroups < 0 || write(setgroups, "deny", 4) < 0)
		test_skip("user namespaces give no capabilities");
	map_own_id("/proc/self/uid_map", user);
	map_own_id("/proc/self/gid_map", group);
	OK(mkdir("mounted", 0700));
	OK(mount("tmpfs", "mounted", "tmpfs", 0, options));
}

static long free_pages(void)
{
	struct statfs status;
	OK(statfs("mounted", &status));
	return (long)status.f_bavail;
}

TEST(tmpfs_takes_options)
{
	tmpfs_mount("size=1m,nr_inodes=1k,mode=0750,uid=0");
	struct stat root;
	struct statfs status;
	OK(stat("mounted", &root));
	OK(statfs("mounted", &status));
	assert_int_equal(root.st_mode, S_IFDIR | 0750);
	assert_int_equal(status.f_blocks, 256);
	assert_int_equal(status.f_files, 1024);

	static const char *const bad[] = {"size=1x", "mode=9", "uid=7", "no_such_option"};
	for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
		FAILS(mount("tmpfs", "mounted", "tmpfs", 0, bad[i]), EINVAL);
}

TEST(a_full_tmpfs_refuses_more_and_recovers)
{
	static char data[20 * PAGE];
	tmpfs_mount("size=64k");
	for (int mapped = 0; mapped < 2; mapped++) {
		const int fd = OK(open("mounted/file", O_RDWR | O_CREAT, 0600));
		if (mapped)
			OK(munmap(OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0)), PAGE));
		FAILS(fallocate(fd, 0, 0, sizeof data), ENOSPC);
		assert_int_equal(write(fd, data, sizeof data), 16 * PAGE);
		FAILS(write(fd, data, 1), ENOSPC);
		assert_int_equal(pwrite(fd, data, 3 * PAGE, 5), 3 * PAGE);
		FAILS(mount(NULL, "mounted", NULL, MS_REMOUNT, "size=32k"), EINVAL);

		OK(unlink("mounted/file"));
		assert_int_equal(free_pages(), 0);
		OK(close(fd));
		assert_int_equal(free_pages(), 16);
	}
	OK(mount(NULL, "mounted", NULL, MS_REMOUNT, "size=128k"));
	assert_int_equal(free_pages(), 32);
}

TEST(tmpfs_limits_inodes)
{
	tmpfs_mount("nr_inodes=2");
	OK(mkdir("mounted/one", 0700));
	FAILS(mkdir("mounted/two", 0700), ENOSPC);
	OK(rmdir("mounted/one"));
	OK(mkdir("mounted/two", 0700));
}

TEST(a_listing_survives_removal_of_what_it_gave)
{
	enum {
		COUNT = 3000
	};
	tmpfs_mount("");
	char name[32];
	for (int i = 0; i < COUNT; i++) {
		snprintf(name, sizeof name, "mounted/%d", i);
		OK(mknod(name, S_IFREG | 0600, 0));
	}
	DIR *directory = opendir("mounted");
	assert_non_null(directory);
	int removed = 0;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			removed += OK(unlinkat(dirfd(directory), entry->d_name, 0)) == 0;
	assert_int_equal(removed, COUNT);
	OK(closedir(directory));
}

TEST(a_deep_tree_is_freed_with_its_mount)
{
	tmpfs_mount("");
	int directory = OK(open("mounted", O_PATH));
	for (int depth = 0; depth < 5000; depth++) {
		OK(mkdirat(directory, "d", 0700));
		const int child = OK(openat(directory, "d", O_PATH));
		OK(close(directory));
		directory = child;
	}
	OK(close(directory));
	OK(umount("mounted"));
	FAILS(access("mounted/d", F_OK), ENOENT);
}
