/* inotify: which events each operation sends, masks, and the queue. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

static int instance;
static _Alignas(struct inotify_event) char buffer[4096];
static size_t buffered;
static size_t position;

static int watch(const char *path, uint32_t mask)
{
	if (!instance)
		instance = OK(inotify_init1(IN_NONBLOCK));
	return OK(inotify_add_watch(instance, path, mask));
}

/* Returns the event's cookie. */
static uint32_t expect_event(int number, uint32_t mask, const char *name)
{
	if (position == buffered) {
		buffered = OK(read(instance, buffer, sizeof buffer));
		position = 0;
	}
	const struct inotify_event *event = (const struct inotify_event *)&buffer[position];
	position += sizeof *event + event->len;
	assert_int_equal(event->mask, mask);
	assert_int_equal(event->wd, number);
	assert_string_equal(event->len ? event->name : "", name);
	assert_int_equal(event->len % sizeof *event, 0);
	return event->cookie;
}

static void expect_no_more(void)
{
	assert_int_equal(position, buffered);
	FAILS(read(instance, buffer, sizeof buffer), EAGAIN);
}

static void touch(const char *path)
{
	OK(close(OK(creat(path, 0600))));
}

TEST(a_folder_reports_the_life_of_a_file)
{
	const int folder = watch(".", IN_ALL_EVENTS);
	const int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
	OK(write(fd, "ab", 2));
	OK(write(fd, "cd", 2));
	OK(pread(fd, &(char){0}, 1, 0));
	OK(fchmod(fd, 0644));
	OK(close(fd));
	OK(close(OK(open("file", O_RDONLY))));
	OK(unlink("file"));
	static const uint32_t masks[] = {IN_CREATE,      IN_OPEN, IN_MODIFY,        IN_ACCESS, IN_ATTRIB,
	                                 IN_CLOSE_WRITE, IN_OPEN, IN_CLOSE_NOWRITE, IN_DELETE};
	for (size_t i = 0; i < sizeof masks / sizeof masks[0]; i++)
		expect_event(folder, masks[i], "file");
	expect_no_more();
}

TEST(masks_select_events)
{
	const int folder = watch(".", IN_DELETE);
	touch("first");
	OK(unlink("first"));
	expect_event(folder, IN_DELETE, "first");

	assert_int_equal(watch(".", IN_CREATE | IN_MASK_ADD), folder);
	OK(mkdir("second", 0700));
	OK(rmdir("second"));
	expect_event(folder, IN_CREATE | IN_ISDIR, "second");
	expect_event(folder, IN_DELETE | IN_ISDIR, "second");

	assert_int_equal(watch(".", IN_MOVE), folder);
	touch("third");
	expect_no_more();
}

TEST(a_rename_pairs_its_halves)
{
	OK(mkdir("to", 0700));
	touch("file");
	const int from = watch(".", IN_MOVE);
	const int to = watch("to", IN_MOVE);
	const int file = watch("file", IN_MOVE_SELF);
	OK(rename("file", "to/moved"));
	const uint32_t cookie = expect_event(from, IN_MOVED_FROM, "file");
	assert_int_not_equal(cookie, 0);
	assert_int_equal(expect_event(to, IN_MOVED_TO, "moved"), cookie);
	expect_event(file, IN_MOVE_SELF, "");
	expect_no_more();
}

TEST(a_watch_ends_with_the_last_use_of_its_file)
{
	touch("file");
	OK(link("file", "other"));
	const int fd = OK(open("other", O_RDONLY));
	const int file = watch("file", IN_ATTRIB | IN_DELETE_SELF);
	OK(unlink("file"));
	expect_event(file, IN_ATTRIB, "");
	OK(unlink("other"));
	expect_event(file, IN_ATTRIB, "");
	expect_no_more();
	OK(close(fd));
	expect_event(file, IN_DELETE_SELF, "");
	expect_event(file, IN_IGNORED, "");
	FAILS(inotify_rm_watch(instance, file), EINVAL);
}

TEST(a_watch_ends_with_its_folder)
{
	OK(mkdir("folder", 0700));
	const int folder = watch("folder", IN_ALL_EVENTS);
	OK(rmdir("folder"));
	expect_event(folder, IN_DELETE_SELF, "");
	expect_event(folder, IN_IGNORED, "");
	expect_no_more();
}

TEST(a_watch_ends_on_request_or_after_one_shot)
{
	const int first = watch(".", IN_CREATE | IN_ONESHOT);
	touch("a");
	touch("b");
	expect_event(first, IN_CREATE, "a");
	expect_event(first, IN_IGNORED, "");

	const int second = watch(".", IN_CREATE);
	assert_true(second > first);
	OK(inotify_rm_watch(instance, second));
	touch("c");
	expect_event(second, IN_IGNORED, "");
	expect_no_more();
}

TEST(unlinked_files_can_be_left_out)
{
	const int fd = OK(creat("file", 0600));
	OK(unlink("file"));
	const int folder = watch(".", IN_MODIFY);
	OK(write(fd, "a", 1));
	expect_event(folder, IN_MODIFY, "file");
	watch(".", IN_MODIFY | IN_EXCL_UNLINK);
	OK(write(fd, "b", 1));
	expect_no_more();
}

TEST(reads_take_whole_events)
{
	const int folder = watch(".", IN_CREATE);
	struct pollfd readable = {instance, POLLIN, 0};
	assert_int_equal(poll(&readable, 1, 0), 0);
	touch("file");
	assert_int_equal(poll(&readable, 1, 0), 1);
	int size;
	OK(ioctl(instance, FIONREAD, &size));
	assert_int_equal(size, 2 * sizeof(struct inotify_event));
	FAILS(read(instance, buffer, size - 1), EINVAL);
	expect_event(folder, IN_CREATE, "file");
}

TEST(a_reader_waits_for_an_event)
{
	instance = OK(inotify_init());
	const int folder = watch(".", IN_CREATE);
	pid_t child;
	CHILD (child) {
		expect_event(folder, IN_CREATE, "file");
	}
	wait_until_asleep(child);
	touch("file");
	expect_exit(child, 0);
}

TEST(a_full_queue_says_so_once)
{
	char text[16] = "";
	OK(read(OK(open("/proc/sys/fs/inotify/max_queued_events", O_RDONLY)), text, sizeof text - 1));
	const long limit = strtol(text, NULL, 10);
	if (limit > 100000)
		test_skip("the queue is very long");
	const int fd = OK(open("file", O_RDWR | O_CREAT, 0600));
	const int file = watch("file", IN_ACCESS | IN_MODIFY);
	for (long i = 0; i < limit + 10; i++)
		OK(i % 2 ? pread(fd, text, 1, 0) : pwrite(fd, text, 1, 0));
	for (long i = 0; i < limit; i++)
		expect_event(file, i % 2 ? IN_ACCESS : IN_MODIFY, "");
	expect_event(-1, IN_Q_OVERFLOW, "");
	expect_no_more();
}

TEST(arguments_are_checked)
{
	touch("file");
	OK(symlink("missing", "dangling"));
	const int file = watch("file", IN_OPEN);
	assert_int_not_equal(watch("dangling", IN_ATTRIB | IN_DONT_FOLLOW), file);
	FAILS(inotify_init1(O_APPEND), EINVAL);
	FAILS(inotify_add_watch(instance, "file", 0), EINVAL);
	FAILS(inotify_add_watch(instance, "file", IN_OPEN | IN_MASK_ADD | IN_MASK_CREATE), EINVAL);
	FAILS(inotify_add_watch(instance, "file", IN_OPEN | IN_MASK_CREATE), EEXIST);
	FAILS(inotify_add_watch(instance, "file", IN_OPEN | IN_ONLYDIR), ENOTDIR);
	FAILS(inotify_add_watch(instance, "dangling", IN_OPEN), ENOENT);
	FAILS(inotify_add_watch(-1, "file", IN_OPEN), EBADF);
	FAILS(inotify_add_watch(OK(open(".", O_RDONLY)), "file", IN_OPEN), EINVAL);
	FAILS(inotify_rm_watch(instance, INT_MAX), EINVAL);
	assert_int_equal(fcntl(OK(inotify_init1(IN_CLOEXEC)), F_GETFD), FD_CLOEXEC);
}
