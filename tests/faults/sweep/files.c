/* Scenarios of files and mappings. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/containers.h"
#include "tests/faults/sweep/trial.h"

#define FILE_BYTES (3 * PAGE_BYTES + 100)
#define LONG_NAME "a-name-that-is-too-long-to-be-kept-inline"
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* With "." and "..". */
static int entries_count(const char *path)
{
	const int folder = STEP(open(path, O_RDONLY | O_DIRECTORY));
	_Alignas(struct dirent64) char buffer[PAGE_BYTES];
	int count = 0;
	for (ssize_t length; (length = STEP(getdents64(folder, buffer, sizeof buffer)));)
		for (char *entry = buffer; entry < buffer + length; count++)
			entry += ((struct dirent64 *)entry)->d_reclen;
	STEP(close(folder));
	return count;
}

static int patterned_file_new(const char *path)
{
	const int file = STEP(open(path, O_RDWR | O_CREAT | O_EXCL, 0644));
	pattern_write(file, FILE_BYTES);
	return file;
}

static void attributes_change(int file)
{
	char value[8];
	STEP(fchmod(file, 0600));
	STEP(futimens(file, NULL));
	if (fgetxattr(file, "user.name", value, sizeof value) < 0 && errno == ENODATA) {
		STEP(fsetxattr(file, "user.name", "value", 5, 0));
		EXPECT(STEP(fgetxattr(file, "user.name", value, sizeof value)) == 5);
	}
	STEP(flock(file, LOCK_EX));
	STEP(fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 100}));
	STEP(fcntl(file, F_SETLK, &(struct flock){.l_type = F_UNLCK, .l_start = 10, .l_len = 10}));
}

void scenario_files(void)
{
	STEP(mkdir("folder", 0755));
	const int file = patterned_file_new("folder/file");
	STEP(fsync(file));
	attributes_change(file);
	STEP(link("folder/file", "link"));
	STEP(symlink("moved/" LONG_NAME, "symlink"));
	STEP(rename("folder/file", "folder/" LONG_NAME));
	STEP(rename("folder", "moved"));
	STEP(mkfifo("fifo", 0600));
	STEP(open("fifo", O_RDWR));
	pattern_expect(STEP(open("symlink", O_RDONLY)), FILE_BYTES);
	EXPECT(entries_count("moved") == 3);

	STEP(unlink("link"));
	STEP(ftruncate(file, 10));
	struct stat status;
	STEP(stat("symlink", &status));
	EXPECT(status.st_size == 10 && status.st_nlink == 1);
	STEP(dup2(file, 100));
	char path[PAGE_BYTES] = {0};
	STEP(readlink("/proc/self/fd/100", path, sizeof path - 1));
	EXPECT(strcmp(strrchr(path, '/'), "/" LONG_NAME) == 0);
	STEP(getcwd(path, sizeof path) ? 0 : -1);
}

/* The test has made a patterned existing/SERIAL/folder/file for each trial. */
static void existing_folder_enter(const char *top)
{
	char path[64];
	snprintf(path, sizeof path, "%s/existing/%u", top, trial_serial);
	STEP(chdir(path));
}

void scenario_existing_files(void)
{
	existing_folder_enter("..");
	pattern_expect(STEP(open("folder/file", O_RDONLY)), FILE_BYTES);
	EXPECT(entries_count("folder") == 3);
	pattern_write(STEP(open("folder/file", O_WRONLY)), 100);
	STEP(rename("folder/file", "folder/renamed"));
	STEP(rename("folder", "renamed"));
}

/* However far that got, the file is whole and has exactly one name. */
void existing_files_check(void)
{
	static const char *const names[] = {"folder/file", "folder/renamed", "renamed/renamed",
	                                    "renamed/file"};
	existing_folder_enter(".");
	int found = 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const int file = open(names[i], O_RDONLY);
		EXPECT(file >= 0 || errno == ENOENT);
		if (file < 0)
			continue;
		pattern_expect(file, FILE_BYTES);
		close(file);
		found++;
	}
	EXPECT(found == 1);
	EXPECT(entries_count(".") == 3);
	STEP(chdir("../.."));
}

void scenario_watches(void)
{
	const int watcher = STEP(inotify_init1(IN_NONBLOCK));
	STEP(inotify_add_watch(watcher, ".", IN_CREATE));
	STEP(mkdir("folder", 0755));
	_Alignas(struct inotify_event) char buffer[PAGE_BYTES];
	EXPECT(read(watcher, buffer, sizeof buffer) > 0 || errno != EAGAIN);
	STEP(inotify_rm_watch(watcher, STEP(inotify_add_watch(watcher, "folder", IN_ALL_EVENTS))));
}

static void anonymous_memory_change(int sharing)
{
	char *pages = STEP(mmap(NULL, 8L * PAGE_BYTES, READ_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
	pages[0] = 'a';
	STEP(mprotect(pages + 2L * PAGE_BYTES, PAGE_BYTES, PROT_NONE));
	STEP(munmap(pages + 4L * PAGE_BYTES, PAGE_BYTES));
	STEP(madvise(pages + 6L * PAGE_BYTES, PAGE_BYTES, MADV_DONTFORK));
	pages = STEP(mremap(pages, PAGE_BYTES, 4L * PAGE_BYTES, MREMAP_MAYMOVE));
	EXPECT(pages[0] == 'a');
}

static void file_map(int file)
{
	char *shared = STEP(mmap(NULL, FILE_BYTES, READ_WRITE, MAP_SHARED, file, 0));
	char *private = STEP(mmap(NULL, FILE_BYTES, READ_WRITE, MAP_PRIVATE, file, 0));
	EXPECT(shared[5] == 5 && private[5] == 5);
	shared[5] = 's';
	private[5] = 'p';
	STEP(msync(shared, PAGE_BYTES, MS_SYNC));
	char byte;
	EXPECT(STEP(pread(file, &byte, 1, 5)) == 1 && byte == 's');
	STEP(mmap(shared + PAGE_BYTES, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0));
}

void scenario_mappings(void)
{
	anonymous_memory_change(MAP_PRIVATE);
	anonymous_memory_change(MAP_SHARED);
	STEP(sbrk(16L * PAGE_BYTES));
	file_map(patterned_file_new("file"));
	const int memory = STEP(memfd_create("memory", 0));
	pattern_write(memory, FILE_BYTES);
	file_map(memory);
}

void scenario_proc(void)
{
	static const char *const paths[] = {
	        "/proc/self/status",  "/proc/self/maps", "/proc/self/mountinfo",
	        "/proc/self/cmdline", "/proc/meminfo",   "/sys/devices/system/cpu/online",
	        "/dev/zero",
	};
	char text[PAGE_BYTES];
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		EXPECT(STEP(read(STEP(open(paths[i], O_RDONLY)), text, sizeof text)) > 0);
	EXPECT(entries_count("/proc/self/task") == 3);
	EXPECT(entries_count("/proc/self/fd") > (int)ARRAY_SIZE(paths));
}
