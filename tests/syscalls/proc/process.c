/* /proc/PID */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/proc.h"
#include "tests/syscalls/harness.h"
#include "tests/syscalls/proc/files.h"

#define PAGE 4096L
#define NOBODY 65534

static bool lists(const char *path, int number)
{
	DIR *directory = opendir(path);
	assert_non_null(directory);
	char name[16];
	snprintf(name, sizeof name, "%d", number);
	int count = 0;
	for (const struct dirent *entry; (entry = readdir(directory));)
		count += strcmp(entry->d_name, name) == 0;
	closedir(directory);
	assert_in_range(count, 0, 1);
	return count;
}

TEST(status_and_stat_describe_the_process)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	OK(sigprocmask(SIG_SETMASK, &blocked, NULL));
	OK(prctl(PR_SET_NAME, "a) b\nc"));
	umask(027);
	OK(setpriority(PRIO_PROCESS, 0, 19));
	const pid_t child = sleeper_start();
	OK(kill(child, SIGUSR1));

	const char *status = content_of("/proc/%d/status", child);
	assert_string_equal(value_of(status, "Name:"), "a) b\\nc");
	assert_string_equal(value_of(status, "Umask:"), "0027");
	assert_string_equal(value_of(status, "State:"), "S (sleeping)");
	assert_string_equal(value_of(status, "SigBlk:"), "0000000000000200");
	assert_string_equal(value_of(status, "ShdPnd:"), "0000000000000200");
	assert_int_equal(number_of(status, "Pid:"), child);
	assert_int_equal(number_of(status, "PPid:"), getpid());
	assert_int_equal(number_of(status, "Uid:"), getuid());
	const long mapped_kib = number_of(status, "VmSize:");
	assert_in_range(number_of(status, "VmRSS:"), 1, mapped_kib);

	assert_int_equal(stat_field(child, 4), getpid());
	assert_int_equal(stat_field(child, 5), getpgrp());
	assert_int_equal(stat_field(child, 19), 19);
	assert_int_equal(stat_field(child, 20), 1);
	assert_int_equal(stat_field(child, 23), mapped_kib * 1024);
	assert_int_equal(stat_field(child, 38), SIGCHLD);
	assert_int_equal(stat_field(child, 52), 0);
	OK(kill(child, SIGKILL));
}

TEST(a_process_is_shown_until_it_is_reaped)
{
	const pid_t child = sleeper_start();
	char path[64], byte;
	snprintf(path, sizeof path, "/proc/%d/stat", child);
	const int fd = OK(open(path, O_RDONLY));
	OK(kill(child, SIGKILL));
	siginfo_t info;
	OK(waitid(P_PID, child, &info, WEXITED | WNOWAIT));

	assert_true(lists("/proc", child));
	assert_string_equal(value_of(content_of("/proc/%d/status", child), "State:"), "Z (zombie)");
	assert_string_equal(content_of("/proc/%d/cmdline", child), "");
	assert_int_equal(stat_field(child, 23), 0);

	expect_killed(child, SIGKILL);
	assert_false(lists("/proc", child));
	FAILS(open(path, O_RDONLY), ENOENT);
	FAILS(read(fd, &byte, 1), ESRCH);
}

TEST(only_plain_numbers_name_processes)
{
	static const char *const paths[] = {"/proc/0",          "/proc/01",         "/proc/+1",
	                                    "/proc/1 ",         "/proc/4294967297", "/proc/self/fd/00",
	                                    "/proc/self/fd/-1", "/proc/self/task/1"};
	for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
		FAILS(access(paths[i], F_OK), ENOENT);
}

static void *inspect_own_thread(void *unused)
{
	char expected[64];
	snprintf(expected, sizeof expected, "%d/task/%d", getpid(), gettid());
	assert_string_equal(target_of("/proc/thread-self"), expected);
	assert_true(lists("/proc/self/task", gettid()));
	assert_false(lists("/proc", gettid()));
	assert_int_equal(number_of(content_of("/proc/%d/status", gettid()), "Tgid:"), getpid());

	struct stat tasks;
	OK(stat("/proc/self/task", &tasks));
	assert_int_equal(tasks.st_nlink, 4);

	assert_int_equal(write(OK(open("/proc/thread-self/comm", O_WRONLY | O_TRUNC)), "worker", 6), 6);
	assert_string_equal(content_of("/proc/self/task/%d/comm", gettid()), "worker\n");
	assert_string_not_equal(content_of("/proc/self/comm"), "worker\n");
	return unused;
}

TEST(threads_have_directories)
{
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, inspect_own_thread, NULL), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
}

TEST(descriptors_are_links_to_their_files)
{
	char directory[PATH_MAX], expected[PATH_MAX + 32];
	assert_non_null(getcwd(directory, sizeof directory));
	assert_string_equal(target_of("/proc/self/cwd"), directory);
	assert_string_equal(target_of("/proc/self/root"), "/");

	const int fd = OK(open("file", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	OK(write(fd, "abc", 3));
	OK(unlink("file"));
	snprintf(expected, sizeof expected, "%s/file (deleted)", directory);
	assert_string_equal(target_of("/proc/self/fd/%d", fd), expected);
	assert_string_equal(content_of("/proc/self/fd/%d", fd), "abc");
	assert_true(lists("/proc/self/fd", fd));

	const char *info = content_of("/proc/self/fdinfo/%d", fd);
	assert_int_equal(number_of(info, "pos:"), 3);
	assert_int_equal(strtol(value_of(info, "flags:"), NULL, 8) & (O_ACCMODE | O_CLOEXEC),
	                 O_WRONLY | O_CLOEXEC);

	struct stat link;
	snprintf(expected, sizeof expected, "/proc/self/fd/%d", fd);
	OK(lstat(expected, &link));
	assert_int_equal(link.st_mode, S_IFLNK | 0300);
	OK(close(fd));
	FAILS(lstat(expected, &link), ENOENT);
}

TEST(maps_names_files_and_escapes_newlines)
{
	const int fd = OK(open("two\nlines", O_RDWR | O_CREAT, 0600));
	const char *mapping = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, PAGE));
	char start[64];
	snprintf(start, sizeof start, "%08lx-%08lx r--s 00001000", (long)mapping, (long)mapping + 2 * PAGE);
	const char *maps = content_of("/proc/self/maps");
	assert_non_null(strstr(value_of(maps, start), "/two\\012lines"));
	assert_non_null(strstr(maps, " [stack]\n"));
	assert_non_null(strstr(maps, target_of("/proc/self/exe")));
	assert_int_equal(number_of(strstr(content_of("/proc/self/smaps"), start), "Size:"), 8);
}

TEST(maps_can_be_queried_by_address)
{
	const int maps = OK(open("/proc/self/maps", O_RDONLY));
	char *mapping = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, OK(memfd_create("asked", 0)), 0));
	OK(munmap(mapping, PAGE));
	char name[64];
	const struct lx_procmap_query in_gap = {.size = sizeof in_gap,
	                                        .query_address = (uintptr_t)mapping,
	                                        .name_size = sizeof name,
	                                        .name = {(uintptr_t)name}};
	struct lx_procmap_query query = in_gap;
	query.query_flags = LX_PROCMAP_COVERING_OR_NEXT;
	const int result = ioctl(maps, LX_PROCMAP_QUERY, &query);
	if (result < 0 && errno == ENOTTY)
		errno = ENOSYS;
	require_host_support(result);
	assert_int_equal(query.start, (uintptr_t)mapping + PAGE);
	assert_int_equal(query.offset, PAGE);
	assert_int_equal(query.flags, LX_PROCMAP_READABLE | LX_PROCMAP_SHARED);
	assert_string_equal(name, "/memfd:asked (deleted)");

	query = in_gap;
	FAILS(ioctl(maps, LX_PROCMAP_QUERY, &query), ENOENT);
	query.query_address += PAGE;
	query.name_size = 4;
	FAILS(ioctl(maps, LX_PROCMAP_QUERY, &query), ENAMETOOLONG);
	query.query_flags = LX_PROCMAP_WRITABLE;
	FAILS(ioctl(maps, LX_PROCMAP_QUERY, &query), ENOENT);
	query.size = 8;
	FAILS(ioctl(maps, LX_PROCMAP_QUERY, &query), EINVAL);
}

TEST(smaps_and_pagemap_show_touched_pages)
{
	char *guarded = OK(mmap(NULL, 6 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	char *pages = guarded + PAGE;
	OK(mprotect(pages, 4 * PAGE, PROT_READ | PROT_WRITE));
	pages[PAGE] = pages[2 * PAGE] = 1;

	char start[32];
	snprintf(start, sizeof start, "\n%08lx-", (long)pages);
	const char *region = strstr(content_of("/proc/self/smaps"), start);
	assert_non_null(region);
	assert_int_equal(number_of(region, "Rss:"), 8);
	assert_int_equal(number_of(region, "Private_Dirty:"), 8);

	const int fd = OK(open("/proc/self/pagemap", O_RDONLY));
	uint64_t entries[4];
	assert_int_equal(pread(fd, entries, sizeof entries, (off_t)pages / PAGE * 8), sizeof entries);
	for (int i = 0; i < 4; i++)
		assert_int_equal(entries[i] >> 63, i == 1 || i == 2);
	FAILS(pread(fd, entries, 7, 0), EINVAL);
	assert_int_equal(pread(fd, entries, 8, 1L << 60), 0);
}

TEST(cmdline_follows_the_memory_of_the_process)
{
	assert_string_equal(content_of("/proc/self/cmdline"), program_invocation_name);
	const size_t length = content_length;
	assert_int_equal(stat_field(getpid(), 49) - stat_field(getpid(), 48), length);

	memset(program_invocation_name, 't', length + 1);
	program_invocation_name[length + 1] = '\0';
	assert_int_equal(strlen(content_of("/proc/self/cmdline")), length + 1);
	assert_int_equal(content_length, length + 2);
}

TEST(mem_reaches_protected_pages_but_no_gap)
{
	char *pages = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	OK(munmap(pages + PAGE, PAGE));
	const int fd = OK(open("/proc/self/mem", O_RDWR));
	char buffer[8];
	assert_int_equal(pwrite(fd, "abc", 3, (off_t)pages), 3);
	assert_string_equal(pages, "abc");
	assert_int_equal(pread(fd, buffer, 8, (off_t)pages + PAGE - 3), 3);
	FAILS(pread(fd, buffer, 8, (off_t)pages + PAGE), EIO);
}

TEST(mem_does_not_follow_an_exec)
{
	static char marker = 'm';
	int release[2], executed[2];
	OK(pipe(release));
	OK(pipe(executed));
	pid_t child;
	char byte, path[64];
	CHILD (child) {
		OK(dup2(release[0], 0));
		OK(dup2(executed[1], 1));
		OK(read(0, &byte, 1));
		OK(execlp("cat", "cat", NULL));
	}
	snprintf(path, sizeof path, "/proc/%d/mem", child);
	const int fd = OK(open(path, O_RDONLY));
	assert_int_equal(pread(fd, &byte, 1, (off_t)&marker), 1);
	OK(write(release[1], "12", 2));
	OK(read(executed[0], &byte, 1));
	assert_int_equal(pread(fd, &byte, 1, (off_t)&marker), 0);
	OK(kill(child, SIGKILL));
}

TEST(an_undumpable_process_is_closed_to_others_but_not_to_itself)
{
	if (geteuid() == 0)
		OK(setuid(NOBODY));
	OK(prctl(PR_SET_DUMPABLE, 0));
	const pid_t child = sleeper_start();
	static const char *const names[] = {"auxv", "cwd", "environ", "exe",     "fd",   "fd/0", "fdinfo/0",
	                                    "maps", "mem", "ns/net",  "pagemap", "root", "smaps"};
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		char path[64];
		snprintf(path, sizeof path, "/proc/%d/%s", child, names[i]);
		FAILS(open(path, O_RDONLY), EACCES);
	}
	assert_int_equal(stat_field(child, 28), 0);
	assert_true(lists("/proc/self/fd", 2));
	assert_non_null(strstr(content_of("/proc/self/maps"), "[stack]"));
	OK(kill(child, SIGKILL));
}

TEST(settings_can_be_read_and_written)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){100, 200}));
	unsigned soft, hard;
	assert_int_equal(
	        sscanf(value_of(content_of("/proc/self/limits"), "Max open files"), "%u %u", &soft, &hard),
	        2);
	assert_int_equal(soft, 100);
	assert_int_equal(hard, 200);

	const int adjustment = OK(open("/proc/self/oom_score_adj", O_WRONLY));
	FAILS(write(adjustment, "1001", 4), EINVAL);
	FAILS(write(adjustment, "1x", 2), EINVAL);
	OK(write(adjustment, "1000\n", 5));
	assert_string_equal(content_of("/proc/self/oom_score_adj"), "1000\n");

	OK(write(OK(open("/proc/self/timerslack_ns", O_WRONLY)), "777", 3));
	assert_int_equal(prctl(PR_GET_TIMERSLACK), 777);
	FAILS(chmod("/proc/self/status", 0600), EPERM);
}

TEST(a_second_write_to_a_setting_replaces_the_first)
{
	static const char *const paths[] = {"/proc/self/oom_score_adj", "/proc/self/comm",
	                                    "/proc/self/timerslack_ns"};
	for (size_t i = 0; i < sizeof paths / sizeof paths[0]; i++) {
		const int setting = OK(open(paths[i], O_WRONLY));
		OK(write(setting, "999", 3));
		OK(write(setting, "1000", 4));
		assert_string_equal(content_of("%s", paths[i]), "1000\n");
	}
}
