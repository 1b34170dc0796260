/* A libfuse3 filesystem that mirrors one folder, mounted and used in a mount namespace of the test's own. */
#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "tests/syscalls/harness.h"

/* The server works in the mirrored folder. */
static const char *local(const char *path)
{
	return path[1] ? path + 1 : ".";
}

static int outcome(long result)
{
	return result < 0 ? -errno : (int)result;
}

static int mirror_getattr(const char *path, struct stat *status, UNUSED struct fuse_file_info *file)
{
	return outcome(lstat(local(path), status));
}

static int mirror_readlink(const char *path, char *target, size_t size)
{
	target[TRY(outcome(readlink(local(path), target, size - 1)))] = '\0';
	return 0;
}

static int mirror_mkdir(const char *path, mode_t mode)
{
	return outcome(mkdir(local(path), mode));
}

static int mirror_remove(const char *path)
{
	return outcome(remove(local(path)));
}

static int mirror_symlink(const char *target, const char *path)
{
	return outcome(symlink(target, local(path)));
}

static int mirror_rename(const char *from, const char *to, unsigned flags)
{
	return outcome(renameat2(AT_FDCWD, local(from), AT_FDCWD, local(to), flags));
}

static int mirror_link(const char *from, const char *to)
{
	return outcome(link(local(from), local(to)));
}

static int mirror_chmod(const char *path, mode_t mode, UNUSED struct fuse_file_info *file)
{
	return outcome(chmod(local(path), mode));
}

static int mirror_truncate(const char *path, off_t size, UNUSED struct fuse_file_info *file)
{
	return outcome(truncate(local(path), size));
}

static int mirror_create(const char *path, mode_t mode, struct fuse_file_info *file)
{
	file->fh = TRY(outcome(open(local(path), file->flags, mode)));
	return 0;
}

static int mirror_open(const char *path, struct fuse_file_info *file)
{
	return mirror_create(path, 0, file);
}

static int mirror_read(UNUSED const char *path, char *data, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
	return outcome(pread(file->fh, data, size, offset));
}

static int mirror_write(UNUSED const char *path, const char *data, size_t size, off_t offset,
                        struct fuse_file_info *file)
{
	return outcome(pwrite(file->fh, data, size, offset));
}

static int mirror_release(UNUSED const char *path, struct fuse_file_info *file)
{
	return outcome(close(file->fh));
}

static int mirror_statfs(const char *path, struct statvfs *status)
{
	return outcome(statvfs(local(path), status));
}

static int mirror_readdir(const char *path, void *page, fuse_fill_dir_t fill, UNUSED off_t offset,
                          UNUSED struct fuse_file_info *file, UNUSED enum fuse_readdir_flags flags)
{
	DIR *directory = opendir(local(path));
	if (!directory)
		return -errno;
	for (const struct dirent *entry; (entry = readdir(directory));)
		fill(page, entry->d_name, NULL, 0, 0);
	return outcome(closedir(directory));
}

static const struct fuse_operations operations = {
        .getattr = mirror_getattr,
        .readlink = mirror_readlink,
        .mkdir = mirror_mkdir,
        .unlink = mirror_remove,
        .rmdir = mirror_remove,
        .symlink = mirror_symlink,
        .rename = mirror_rename,
        .link = mirror_link,
        .chmod = mirror_chmod,
        .truncate = mirror_truncate,
        .open = mirror_open,
        .create = mirror_create,
        .read = mirror_read,
        .write = mirror_write,
        .release = mirror_release,
        .statfs = mirror_statfs,
        .readdir = mirror_readdir,
};

/* Mirrors "source" at "mirror", and returns the server. */
static pid_t mirror_mount(void)
{
	require_root();
	if (access("/dev/fuse", R_OK | W_OK) < 0 || unshare(CLONE_NEWNS) < 0)
		test_skip("FUSE cannot be mounted here");
	OK(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	OK(mkdir("source", 0755));
	OK(mkdir("mirror", 0755));

	int ready[2];
	OK(pipe(ready));
	pid_t server;
	CHILD (server) {
		char *words[] = {"mirror", NULL};
		struct fuse_args arguments = FUSE_ARGS_INIT(1, words);
		struct fuse *fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
		assert_int_equal(fuse_mount(fuse, "mirror"), 0);
		OK(chdir("source"));
		OK(write(ready[1], "", 1));
		assert_int_equal(fuse_loop_mt(fuse, 0), 0);
	}
	OK(close(ready[1]));
	assert_int_equal(read(ready[0], &(char){0}, 1), 1);
	return server;
}

static void mirror_unmount(pid_t server)
{
	OK(umount("mirror"));
	expect_exit(server, 0);
}

TEST(content_passes_both_ways)
{
	const pid_t server = mirror_mount();
	static char written[300000];
	static char found[sizeof written + 1];
	for (size_t i = 0; i < sizeof written; i++)
		written[i] = (char)(i % 251);
	const int fd = OK(open("mirror/file", O_RDWR | O_CREAT | O_EXCL, 0600));
	assert_int_equal(write(fd, written, sizeof written), sizeof written);
	OK(fsync(fd));
	assert_int_equal(read(OK(open("source/file", O_RDONLY)), found, sizeof found), sizeof written);
	assert_memory_equal(found, written, sizeof written);

	char *mapped = OK(mmap(NULL, sizeof written, PROT_READ, MAP_PRIVATE, fd, 0));
	assert_memory_equal(mapped, written, sizeof written);
	OK(munmap(mapped, sizeof written));
	OK(ftruncate(fd, 10));
	assert_int_equal(pread(fd, found, sizeof found, 4), 6);
	assert_memory_equal(found, written + 4, 6);
	FAILS(umount("mirror"), EBUSY);
	OK(close(fd));
	mirror_unmount(server);
}

TEST(names_are_made_moved_and_removed)
{
	const pid_t server = mirror_mount();
	OK(mkdir("mirror/folder", 0700));
	OK(close(OK(creat("mirror/folder/file", 0600))));
	OK(rename("mirror/folder/file", "mirror/moved"));
	OK(link("mirror/moved", "mirror/folder/linked"));
	OK(symlink("folder/linked", "mirror/symlink"));
	OK(chmod("mirror/symlink", 0640));
	struct stat status;
	OK(stat("source/moved", &status));
	assert_int_equal(status.st_mode, S_IFREG | 0640);
	assert_int_equal(status.st_nlink, 2);

	FAILS(rmdir("mirror/folder"), ENOTEMPTY);
	OK(unlink("mirror/folder/linked"));
	OK(rmdir("mirror/folder"));
	FAILS(stat("mirror/symlink", &status), ENOENT);
	struct statvfs usage;
	OK(statvfs("mirror", &usage));
	assert_true(usage.f_blocks > 0);
	mirror_unmount(server);
}

TEST(a_long_listing_is_whole)
{
	const int count = 400;
	const pid_t server = mirror_mount();
	for (int i = 0; i < count; i++) {
		char name[32];
		snprintf(name, sizeof name, "source/entry-%d", i);
		OK(close(OK(creat(name, 0600))));
	}
	DIR *directory = opendir("mirror");
	assert_non_null(directory);
	int found = 0;
	while (readdir(directory))
		found++;
	assert_int_equal(found, count + 2);
	OK(closedir(directory));
	mirror_unmount(server);
}

TEST(a_program_runs_from_it)
{
	const pid_t server = mirror_mount();
	assert_int_equal(system("cp /bin/sh mirror/sh && mirror/sh -c 'exit 5'"), 5 << 8);
	mirror_unmount(server);
}
