/* Whatever the Sentry asks, the Gofer stays within its roots and their rules. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/log.h"
#include "tests/gofer/stand_in.h"
#include "tests/syscalls/harness.h"

/* The roots, then handles that are free to assign. */
enum {
	WRITABLE,
	READ_ONLY,
	PUBLIC,
	SECOND_WRITABLE,
	PROTECTED,
	FIRST,
	SECOND,
	THIRD,
};

#define EXPECT(status, call) assert_int_equal(call, status)

static void file_make(const char *path, mode_t mode)
{
	const int fd = OK(open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
	OK(write(fd, "content", 7));
	OK(fchmod(fd, mode));
	OK(close(fd));
}

static mode_t mode_of(const char *path)
{
	struct stat status;
	OK(lstat(path, &status));
	return status.st_mode;
}

static void folders_make(void)
{
	static const char *const folders[] = {"rw", "ro", "public", "rw2", "rw/guarded", "outside"};
	host_prepare();
	umask(0);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		char path[32];
		OK(mkdir(folders[i], 0755));
		snprintf(path, sizeof path, "%s/file", folders[i]);
		file_make(path, 0644);
	}
}

static pid_t start(void)
{
	return gofer_start((const char *[]){"w:rw", "r:ro", "p:public", "w:rw2", "g:rw/guarded", NULL});
}

static pid_t set_up(void)
{
	folders_make();
	return start();
}

TEST(serves_a_file_and_exits_when_the_socket_closes)
{
	const pid_t gofer = set_up();
	EXPECT(0, ASK(GOFER_CREATE, .handle = WRITABLE, .name = "new", .new_handle = FIRST, .mode = 0640));
	OK(write(reply_fd, "text", 4));
	EXPECT(0, ASK(GOFER_WALK, .handle = WRITABLE, .flags = GOFER_OPEN_READ, .step_count = 1,
	              .steps = {{"new", SECOND}}));
	char text[8] = "";
	EXPECT(4, read(reply_fd, text, sizeof text));
	assert_string_equal(text, "text");
	EXPECT(S_IFREG | 0640, mode_of("rw/new"));
	gofer_hang_up();
	expect_exit(gofer, 0);
}

TEST(takes_single_names_only)
{
	set_up();
	char too_long[GOFER_MAX_NAME_BYTES + 2] = "";
	memset(too_long, 'x', GOFER_MAX_NAME_BYTES + 1);
	const char *const names[] = {"", ".", "..", "../outside", "guarded/file", "file/", too_long};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT(-EBADMSG, walk(WRITABLE, names[i], FIRST));
		EXPECT(-EBADMSG,
		       ASK(GOFER_CREATE, .handle = WRITABLE, .name = names[i], .new_handle = FIRST));
		EXPECT(-EBADMSG, ASK(GOFER_REMOVE, .handle = WRITABLE, .name = names[i]));
		EXPECT(-EBADMSG, ASK(GOFER_RENAME, .name = "file", .other_name = names[i]));
	}
}

TEST(never_follows_a_symlink)
{
	set_up();
	EXPECT(0, ASK(GOFER_MAKE_SYMLINK, .name = "to_file", .new_handle = FIRST, .text = "../outside/file"));
	EXPECT(0, ASK(GOFER_MAKE_SYMLINK, .name = "to_folder", .new_handle = SECOND, .text = "../outside"));
	OK(symlink("../outside/new", "rw/dangling"));
	struct stat before;
	OK(stat("outside/file", &before));

	EXPECT(-EACCES, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ));
	EXPECT(-EOPNOTSUPP, ASK(GOFER_SET_MODE, .handle = FIRST, .mode = 0777));
	EXPECT(-EPERM, ASK(GOFER_SET_XATTR, .handle = FIRST, .text = "user.a"));
	EXPECT(0, ASK(GOFER_SET_TIMES, .handle = FIRST));
	EXPECT(0, ASK(GOFER_LINK, .name = "linked", .other_handle = FIRST));
	assert_true(S_ISLNK(mode_of("rw/linked")));
	EXPECT(-ENOTDIR, walk(SECOND, "file", THIRD));
	EXPECT(-ENOTDIR, ASK(GOFER_LIST, .handle = SECOND));
	EXPECT(-ENOTDIR, ASK(GOFER_REMOVE, .handle = SECOND, .name = "file"));
	EXPECT(-ENOTDIR, ASK(GOFER_CREATE, .handle = SECOND, .name = "new", .new_handle = THIRD));
	EXPECT(-ENOTDIR, ASK(GOFER_CREATE_UNNAMED, .handle = SECOND, .new_handle = THIRD));
	EXPECT(-EEXIST, ASK(GOFER_CREATE, .name = "dangling", .new_handle = THIRD));
	EXPECT(0, ASK(GOFER_WALK, .flags = GOFER_OPEN_READ, .step_count = 2,
	              .steps = {{"to_folder", SECOND}, {"file", THIRD}}));
	EXPECT(-1, reply_fd);
	EXPECT(-EBADF, ASK(GOFER_STAT, .handle = THIRD));

	struct stat after;
	OK(stat("outside/file", &after));
	assert_memory_equal(&before, &after, sizeof before);
	FAILS(access("outside/new", F_OK), ENOENT);
}

TEST(a_folder_that_leaves_its_root_leads_nowhere)
{
	set_up();
	EXPECT(0, ASK(GOFER_MAKE_NODE, .name = "a", .new_handle = FIRST, .mode = S_IFDIR | 0755));
	EXPECT(0, ASK(GOFER_MAKE_NODE, .handle = FIRST, .name = "b", .new_handle = SECOND,
	              .mode = S_IFDIR | 0755));
	OK(mkdir("rw/deeper", 0755));
	OK(rename("rw/a", "rw/deeper/a"));
	assert_string_equal(names_in(FIRST), "b ");

	OK(rename("rw/deeper/a", "outside/a"));
	file_make("outside/a/b/later", 0644);
	EXPECT(-ESTALE, walk(SECOND, "later", THIRD));
	EXPECT(-ESTALE, ASK(GOFER_LIST, .handle = FIRST));
	EXPECT(-ESTALE, ASK(GOFER_CREATE, .handle = SECOND, .name = "new", .new_handle = THIRD));
	EXPECT(-ESTALE, ASK(GOFER_RENAME, .name = "file", .other_handle = SECOND, .other_name = "file"));
}

TEST(a_folder_that_leaves_with_a_far_ancestor_leads_nowhere)
{
	set_up();
	EXPECT(0, ASK(GOFER_MAKE_NODE, .name = "a", .new_handle = FIRST, .mode = S_IFDIR | 0755));
	for (int i = 0; i < 50; i++)
		EXPECT(0, ASK(GOFER_MAKE_NODE, .handle = FIRST, .name = "a", .new_handle = FIRST,
		              .mode = S_IFDIR | 0755));
	OK(rename("rw/a", "rw2/a"));
	EXPECT(-ESTALE, ASK(GOFER_LIST, .handle = FIRST));
	OK(rename("rw2/a", "rw/a"));
	EXPECT(0, ASK(GOFER_LIST, .handle = FIRST));
}

TEST(a_mount_that_leaves_its_root_leads_nowhere)
{
	folders_make();
	OK(mkdir("rw/a", 0755));
	OK(mkdir("rw/a/mounted", 0755));
	OK(mkdir("rw2/b", 0755));
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("rw2", "rw/a/mounted", NULL, MS_BIND, NULL) < 0)
		test_skip("mounting takes root");
	start();
	EXPECT(0,
	       ASK(GOFER_WALK, .step_count = 3, .steps = {{"a", FIRST}, {"mounted", SECOND}, {"b", THIRD}}));
	EXPECT(0, ASK(GOFER_LIST, .handle = THIRD));
	OK(rename("rw/a", "outside/a"));
	EXPECT(-ESTALE, ASK(GOFER_LIST, .handle = SECOND));
	EXPECT(-ESTALE, ASK(GOFER_LIST, .handle = THIRD));
}

/* Returns the mask of the next report, or 0. */
static uint32_t report_next(int reports)
{
	union {
		struct inotify_event event;
		char bytes[4096];
	} buffer;
	return read(reports, &buffer, sizeof buffer) > 0 ? buffer.event.mask : 0;
}

TEST(a_watch_lasts_until_its_last_handle_and_never_covers_a_public_root)
{
	const pid_t gofer = set_up();
	EXPECT(0, ASK(GOFER_WATCH, .handle = READ_ONLY));
	const int reports = OK(dup(reply_fd));
	EXPECT(0, ASK(GOFER_LIST, .handle = PUBLIC, .flags = GOFER_WATCH_FIRST));
	file_make("public/secret", 0600);
	EXPECT(0, report_next(reports));

	EXPECT(0, ASK(GOFER_MAKE_NODE, .name = "a", .new_handle = FIRST, .flags = GOFER_WATCH_FIRST,
	              .mode = S_IFDIR | 0755));
	EXPECT(0, walk(WRITABLE, "a", SECOND));
	EXPECT(0, ASK(GOFER_LIST, .handle = SECOND, .flags = GOFER_WATCH_FIRST));
	EXPECT(0, ASK(GOFER_RELEASE, .release_count = 1, .releases = {FIRST}));
	OK(mkdir("rw/a/b", 0755));
	EXPECT(IN_CREATE | IN_ISDIR, report_next(reports));
	EXPECT(0, ASK(GOFER_RELEASE, .release_count = 1, .releases = {SECOND}));
	EXPECT(IN_IGNORED, report_next(reports));
	gofer_hang_up();
	expect_exit(gofer, 0);
}

static void expect_unchangeable(uint32_t directory)
{
	EXPECT(0, walk(directory, "file", SECOND));
	for (enum gofer_kind kind = GOFER_CREATE; kind <= GOFER_REMOVE_XATTR; kind++)
		if (kind != GOFER_GET_XATTR)
			EXPECT(-EROFS,
			       ASK(kind, .handle = directory, .name = "file", .other_handle = directory,
			           .other_name = "moved", .new_handle = THIRD, .text = "user.a"));
	EXPECT(-EROFS, ASK(GOFER_SET_MODE, .handle = SECOND, .mode = 0777));
	EXPECT(-EROFS, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_WRITE));
	EXPECT(-EXDEV, ASK(GOFER_LINK, .handle = WRITABLE, .name = "alias", .other_handle = SECOND));
	EXPECT(-EXDEV, ASK(GOFER_RENAME, .name = "file", .other_handle = directory, .other_name = "file"));

	EXPECT(0, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_READ));
	FAILS(write(reply_fd, "x", 1), EBADF);
	FAILS(ftruncate(reply_fd, 0), EINVAL);
	FAILS(mmap(NULL, 1, PROT_WRITE, MAP_SHARED, reply_fd, 0), EACCES);
}

TEST(only_writable_roots_change)
{
	set_up();
	expect_unchangeable(READ_ONLY);
	expect_unchangeable(PUBLIC);
	expect_unchangeable(PROTECTED);
	EXPECT(-EXDEV,
	       ASK(GOFER_RENAME, .name = "file", .other_handle = SECOND_WRITABLE, .other_name = "moved"));
}

TEST(a_protected_root_is_safe_from_the_root_around_it)
{
	set_up();
	EXPECT(0, walk(WRITABLE, "guarded", FIRST));
	expect_unchangeable(FIRST);
	EXPECT(-EBUSY, ASK(GOFER_RENAME, .name = "guarded", .other_name = "moved"));
	EXPECT(-EBUSY,
	       ASK(GOFER_RENAME, .name = "file", .other_name = "guarded", .flags = GOFER_RENAME_EXCHANGE));
	EXPECT(-EBUSY, ASK(GOFER_REMOVE, .name = "guarded", .flags = GOFER_REMOVE_DIRECTORY));
}

TEST(the_folders_above_a_protected_root_stay_in_place)
{
	folders_make();
	OK(mkdir("rw/guarded/inner", 0755));
	OK(mkdir("rw/free", 0755));
	gofer_start((const char *[]){"w:rw", "r:ro", "p:public", "w:rw2", "g:rw/guarded/inner", NULL});
	EXPECT(-EBUSY, ASK(GOFER_RENAME, .name = "guarded", .other_name = "moved"));
	EXPECT(-EBUSY,
	       ASK(GOFER_RENAME, .name = "free", .other_name = "guarded", .flags = GOFER_RENAME_EXCHANGE));
	EXPECT(0, ASK(GOFER_RENAME, .name = "free", .other_name = "moved"));
}

TEST(a_public_root_shows_what_anyone_may_read)
{
	folders_make();
	file_make("public/private_file", 0640);
	OK(mkdir("public/private_folder", 0750));
	start();
	assert_string_equal(names_in(PUBLIC), "file ");
	EXPECT(-ENOENT, walk(PUBLIC, "private_file", FIRST));
	EXPECT(-ENOENT, walk(PUBLIC, "private_folder", FIRST));
	EXPECT(-EACCES, ASK(GOFER_WATCH, .handle = PUBLIC));

	OK(mkdir("public/unlisted", 0711));
	EXPECT(0, walk(PUBLIC, "unlisted", FIRST));
	EXPECT(-EACCES, ASK(GOFER_LIST, .handle = FIRST));

	EXPECT(0, walk(PUBLIC, "file", FIRST));
	OK(chmod("public/file", 0600));
	EXPECT(-EACCES, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ));
	EXPECT(-EACCES, ASK(GOFER_GET_XATTR, .handle = FIRST, .text = "user.a"));
}

TEST(makes_no_device_and_leaves_no_set_id_file)
{
	set_up();
	EXPECT(-EPERM, ASK(GOFER_MAKE_NODE, .name = "device", .new_handle = FIRST, .mode = S_IFCHR | 0666));
	EXPECT(-EPERM, ASK(GOFER_MAKE_NODE, .name = "device", .new_handle = FIRST, .mode = S_IFBLK | 0666));
	EXPECT(0, ASK(GOFER_CREATE, .name = "new", .new_handle = FIRST, .mode = 06755));
	EXPECT(S_IFREG | 0755, mode_of("rw/new"));
	EXPECT(0, ASK(GOFER_SET_MODE, .handle = FIRST, .mode = 06711));
	EXPECT(S_IFREG | 0711, mode_of("rw/new"));
	EXPECT(-EOPNOTSUPP, ASK(GOFER_SET_XATTR, .handle = FIRST, .text = "security.capability"));
	EXPECT(-EOPNOTSUPP, ASK(GOFER_SET_XATTR, .handle = FIRST, .text = "system.posix_acl_access"));

	file_make("rw/set_id", 06755);
	EXPECT(0, walk(WRITABLE, "set_id", FIRST));
	EXPECT(-EPERM, ASK(GOFER_LINK, .name = "alias", .other_handle = FIRST));
	EXPECT(0, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ));
	EXPECT(S_IFREG | 06755, mode_of("rw/set_id"));
	EXPECT(0, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_WRITE));
	EXPECT(S_IFREG | 0755, mode_of("rw/set_id"));
}

TEST(hands_over_regular_files_only)
{
	set_up();
	OK(mknod("rw/fifo", S_IFIFO | 0666, 0));
	OK(mknod("rw/socket", S_IFSOCK | 0666, 0));
	/* Device 0:0 is one that any user may make, and that no driver has. */
	const bool has_device = mknod("rw/device", S_IFCHR | 0666, makedev(0, 0)) == 0;
	const char *const names[] = {"fifo", "socket", has_device ? "device" : "fifo"};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT(0, ASK(GOFER_WALK, .flags = GOFER_OPEN_READ, .step_count = 1,
		              .steps = {{names[i], FIRST}}));
		EXPECT(-1, reply_fd);
		EXPECT(-EACCES,
		       ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ | GOFER_OPEN_WRITE));
		EXPECT(-EINVAL, ASK(GOFER_SYNC, .handle = FIRST));
	}
	EXPECT(-EISDIR, ASK(GOFER_OPEN, .handle = WRITABLE, .flags = GOFER_OPEN_READ));
}

TEST(a_kernel_filesystem_in_a_root_shows_nothing)
{
	folders_make();
	OK(mkdir("rw/proc", 0755));
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
	    mount("proc", "rw/proc", "proc", MS_RDONLY, NULL) < 0)
		test_skip("mounting takes root");
	start();
	EXPECT(0, walk(WRITABLE, "proc", FIRST));
	assert_string_equal(names_in(FIRST), "");
	EXPECT(-ENOENT, walk(FIRST, "self", SECOND));
}

TEST(checks_handles)
{
	set_up();
	EXPECT(-EBADF, ASK(GOFER_STAT, .handle = FIRST));
	EXPECT(-EBADF, ASK(GOFER_STAT, .handle = UINT32_MAX));
	EXPECT(-EBADF, walk(WRITABLE, "file", READ_ONLY));
	EXPECT(-EBADF, walk(WRITABLE, "file", GOFER_MAX_HANDLES));
	EXPECT(-EBADF, ASK(GOFER_CREATE, .name = "new", .new_handle = READ_ONLY));
	FAILS(access("rw/new", F_OK), ENOENT);
	EXPECT(-EBADF, ASK(GOFER_RELEASE, .release_count = 1, .releases = {WRITABLE}));

	/* A number that is used again takes the rights of its new file. */
	EXPECT(0, walk(WRITABLE, "guarded", FIRST));
	EXPECT(0, walk(FIRST, "file", FIRST));
	EXPECT(-EROFS, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_WRITE));
	EXPECT(-EBADF, ASK(GOFER_STAT, .release_count = 1, .releases = {FIRST}, .handle = FIRST));
}

TEST(survives_every_damaged_request)
{
	set_up();
	static uint8_t message[GOFER_MAX_MESSAGE_BYTES + 1];
	EXPECT(-EBADMSG, send_raw((struct bytes){message, sizeof message}));
	for (enum gofer_kind kind = GOFER_RELEASE; kind < GOFER_KIND_END; kind++) {
		struct writer writer = writer_over(message, sizeof message);
		gofer_request_encode(&writer, &(struct gofer_request){
		                                      kind, .handle = SECOND_WRITABLE, .name = "file",
		                                      .other_handle = SECOND_WRITABLE, .other_name = "other",
		                                      .new_handle = FIRST, .text = "user.a", .step_count = 1,
		                                      .steps = {{"file", FIRST}}});
		EXPECT(-EBADMSG, send_raw((struct bytes){message, writer.length + 1}));
		for (size_t length = 1; length < writer.length; length++)
			EXPECT(-EBADMSG, send_raw((struct bytes){message, length}));
		for (size_t i = 0; i < writer.length; i++) {
			message[i] ^= 0xff;
			send_raw((struct bytes){message, writer.length});
			message[i] ^= 0xff;
		}
	}
	assert_string_equal(names_in(READ_ONLY), "file ");
}

TEST(a_root_may_be_one_file)
{
	folders_make();
	gofer_start((const char *[]){"w:rw/file", "r:ro/file", NULL});
	EXPECT(0, ASK(GOFER_OPEN, .handle = WRITABLE, .flags = GOFER_OPEN_WRITE));
	EXPECT(1, write(reply_fd, "x", 1));
	EXPECT(-EROFS, ASK(GOFER_OPEN, .handle = READ_ONLY, .flags = GOFER_OPEN_WRITE));
	EXPECT(-ENOTDIR, walk(WRITABLE, "guarded", FIRST));
}

static unsigned long status_number(pid_t process, const char *field)
{
	char path[64];
	char status[4096] = "";
	snprintf(path, sizeof path, "/proc/%d/status", process);
	OK(read(OK(open(path, O_RDONLY)), status, sizeof status - 1));
	const char *found = strstr(status, field);
	assert_non_null(found);
	return strtoul(found + strlen(field), NULL, 16);
}

TEST(is_confined_once_it_greets)
{
	folders_make();
	const pid_t gofer = gofer_start((const char *[]){"p:public", NULL});
	assert_int_equal(status_number(gofer, "CapPrm:"), 0);
	/* One is the stand-in's, which imitates the host. */
	assert_int_equal(status_number(gofer, "Seccomp_filters:"),
	                 status_number(getpid(), "Seccomp_filters:") + 2);
}

static void expect_refusal(const char *root, bool bare, const char *reason)
{
	const int log = OK(open("log", O_RDWR | O_CREAT | O_TRUNC, 0600));
	const int saved = OK(dup(STDERR_FILENO));
	OK(dup2(log, STDERR_FILENO));
	pid_t gofer;
	const bool started = gofer_try_start((const char *[]){root, NULL}, bare, &gofer);
	OK(dup2(saved, STDERR_FILENO));
	assert_false(started);
	expect_exit(gofer, EXIT_OWN_FAILURE);
	char line[1024] = "";
	OK(pread(log, line, sizeof line - 1, 0));
	assert_non_null(strstr(line, reason));
}

TEST(refuses_to_start_badly_and_says_why)
{
	folders_make();
	OK(mkfifo("fifo", 0600));
	expect_refusal("w:missing", false, "missing: No such file");
	expect_refusal("w:fifo", false, "neither a folder nor a regular file");
	expect_refusal("x:rw", false, "is not ACCESS:/PATH");
	expect_refusal("w:rw", true, "neither Landlock nor mount namespaces");
}
