/* Whatever the Sentry asks, hidden and protected files, the disk limit and the audit log hold. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "tests/gofer/stand_in.h"
#include "tests/syscalls/harness.h"

/* The root, then handles that are free to assign. */
enum {
	ROOT,
	FIRST,
	SECOND,
	THIRD,
};

#define EXPECT(status, call) assert_int_equal(call, status)
#define START(...) gofer_start((const char *[]){__VA_ARGS__, "w:rw", NULL})
#define HARMLESS "[core]\n\tbare = false\n"
#define HARMFUL "[core]\n\tfsmonitor = ./run\n"

static const uint8_t piece[GOFER_MAX_WRITE_BYTES];

static void file_make(const char *path, const char *text)
{
	const int fd = OK(open(path, O_WRONLY | O_CREAT | O_EXCL, 0644));
	OK(write(fd, text, strlen(text)));
	OK(close(fd));
}

static const char *text_at(int fd)
{
	static char text[16384];
	text[OK(pread(fd, text, sizeof text - 1, 0))] = '\0';
	return text;
}

static const char *text_of(const char *path)
{
	return text_at(OK(open(path, O_RDONLY)));
}

static void folders_make(void)
{
	static const char *const folders[] = {"rw", "rw/.git", "rw/.git/hooks", "rw/keys", "rw/plain"};
	host_prepare();
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		OK(mkdir(folders[i], 0755));
	file_make("rw/.git/config", "[http]\n\textraheader = AUTHORIZATION: basic c2VjcmV0\n");
	file_make("rw/keys/a.key", "secret");
	file_make("rw/file", "content");
}

static int directory_make(uint32_t parent, const char *name, uint32_t handle)
{
	return ASK(GOFER_MAKE_NODE, .handle = parent, .name = name, .new_handle = handle,
	           .mode = S_IFDIR | 0755);
}

static int create(uint32_t parent, const char *name, uint32_t handle)
{
	return ASK(GOFER_CREATE, .handle = parent, .name = name, .new_handle = handle, .mode = 0644);
}

static int move(uint32_t from, const char *name, uint32_t to, const char *new_name, uint32_t flags)
{
	return ASK(GOFER_RENAME, .handle = from, .name = name, .other_handle = to, .other_name = new_name,
	           .flags = flags);
}

static int piece_write(uint32_t handle, uint64_t offset)
{
	return ASK(GOFER_WRITE, .handle = handle, .offset = offset, .data = {piece, sizeof piece});
}

/* Returns how many pieces fit. */
static int fill(uint32_t handle)
{
	int count = 0;
	while (count < 100 && piece_write(handle, count * sizeof piece) == 0)
		count++;
	return count;
}

TEST(a_hidden_name_is_out_of_reach_of_every_request)
{
	folders_make();
	START("--rule=g:*.key");
	EXPECT(0, walk(ROOT, "keys", FIRST));
	EXPECT(0, walk(ROOT, "file", SECOND));
	assert_string_equal(names_in(FIRST), "");
	EXPECT(-ENOENT, walk(FIRST, "a.key", THIRD));
	EXPECT(-ENOENT, ASK(GOFER_REMOVE, .handle = FIRST, .name = "a.key"));
	EXPECT(-ENOENT, move(FIRST, "a.key", ROOT, "out", 0));
	EXPECT(-EACCES, move(ROOT, "file", FIRST, "a.key", GOFER_RENAME_EXCHANGE));
	EXPECT(-EACCES, move(ROOT, "file", FIRST, "a.key", 0));
	EXPECT(-EACCES, ASK(GOFER_LINK, .handle = FIRST, .name = "b.key", .other_handle = SECOND));
	EXPECT(-EACCES, create(FIRST, "a.key", THIRD));
	assert_string_equal(text_of("rw/keys/a.key"), "secret");
}

TEST(no_rename_of_a_folder_uncovers_a_hidden_path)
{
	folders_make();
	OK(link("rw/keys/a.key", "rw/alias"));
	START("--rule=h:rw/keys/a.key");
	EXPECT(-EBUSY, move(ROOT, "keys", ROOT, "other", 0));
	EXPECT(-EBUSY, move(ROOT, "plain", ROOT, "keys", GOFER_RENAME_EXCHANGE));
	EXPECT(-EBUSY, move(ROOT, "file", ROOT, "keys", GOFER_RENAME_EXCHANGE));
	EXPECT(-ENOENT, walk(ROOT, "alias", FIRST));
	EXPECT(0, move(ROOT, "plain", ROOT, "other", 0));
}

TEST(a_repository_keeps_its_hooks_and_settings)
{
	folders_make();
	START("--protect-git", "--rule=f:rw/.git");
	EXPECT(0, walk(ROOT, ".git", FIRST));
	EXPECT(0, walk(FIRST, "config", SECOND));
	EXPECT(-EROFS, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_WRITE));
	EXPECT(-EBADF, piece_write(SECOND, 0));
	EXPECT(-EROFS, ASK(GOFER_LINK, .name = "alias", .other_handle = SECOND));
	EXPECT(-EROFS, ASK(GOFER_SET_MODE, .handle = SECOND, .mode = 0));
	EXPECT(-EROFS, ASK(GOFER_SET_TIMES, .handle = SECOND));
	EXPECT(-EROFS, ASK(GOFER_SET_XATTR, .handle = SECOND, .text = "user.a"));
	EXPECT(-EROFS, ASK(GOFER_REMOVE, .handle = FIRST, .name = "config"));
	EXPECT(-EROFS, move(ROOT, "file", FIRST, "config", GOFER_RENAME_EXCHANGE));
	EXPECT(-EROFS, move(FIRST, "config", ROOT, "file", GOFER_RENAME_EXCHANGE));
	EXPECT(-EROFS, move(ROOT, "plain", FIRST, "hooks", 0));
	EXPECT(-EBUSY, move(ROOT, "plain", ROOT, ".git", GOFER_RENAME_EXCHANGE));
	EXPECT(-EBUSY, move(ROOT, "plain", FIRST, "modules", 0));
	EXPECT(-EROFS, create(FIRST, "COMMONDIR", THIRD));
	EXPECT(0, create(FIRST, "index", THIRD));
}

TEST(no_descriptor_shows_a_credential)
{
	folders_make();
	START("--protect-git");
	EXPECT(0, ASK(GOFER_WALK, .flags = GOFER_OPEN_READ, .step_count = 2,
	              .steps = {{".git", FIRST}, {"config", SECOND}}));
	EXPECT(-1, reply_fd);
	EXPECT(-EROFS, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_READ | GOFER_OPEN_WRITE));
	EXPECT(0, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_READ));
	assert_non_null(strstr(text_at(reply_fd), "[http]"));
	assert_null(strstr(text_at(reply_fd), "c2VjcmV0"));
}

TEST(a_kept_descriptor_cannot_change_a_new_config_once_it_is_checked)
{
	folders_make();
	START("--protect-git");
	EXPECT(0, walk(ROOT, "plain", FIRST));
	EXPECT(0, directory_make(FIRST, ".git", FIRST));
	EXPECT(0, create(FIRST, "config", SECOND));
	FAILS(write(reply_fd, HARMFUL, strlen(HARMFUL)), EBADF);

	EXPECT(0, create(FIRST, "config.lock", SECOND));
	const int kept = OK(dup(reply_fd));
	OK(pwrite(kept, HARMFUL, strlen(HARMFUL), 0));
	EXPECT(-EROFS, move(FIRST, "config.lock", FIRST, "config", 0));
	OK(ftruncate(kept, 0));
	OK(pwrite(kept, HARMLESS, strlen(HARMLESS), 0));
	EXPECT(-EROFS, move(FIRST, "config.lock", FIRST, "config", GOFER_RENAME_EXCHANGE));
	EXPECT(0, move(FIRST, "config.lock", FIRST, "config", 0));
	OK(pwrite(kept, HARMFUL, strlen(HARMFUL), 0));
	assert_string_equal(text_of("rw/plain/.git/config"), HARMLESS);
}

TEST(no_folder_becomes_a_bare_repository)
{
	folders_make();
	START("--protect-git");
	EXPECT(0, walk(ROOT, "plain", FIRST));
	EXPECT(0, walk(ROOT, "file", THIRD));
	EXPECT(0, create(FIRST, "config", SECOND));
	EXPECT(0, directory_make(FIRST, "objects", SECOND));
	EXPECT(0, directory_make(FIRST, "refs", SECOND));
	EXPECT(-EROFS, create(FIRST, "HEAD", SECOND));
	EXPECT(-EROFS, move(ROOT, "file", FIRST, "HEAD", 0));
	EXPECT(-EROFS, ASK(GOFER_LINK, .handle = FIRST, .name = "HEAD", .other_handle = THIRD));
	EXPECT(-EROFS, ASK(GOFER_MAKE_SYMLINK, .handle = FIRST, .name = "HEAD", .new_handle = SECOND,
	                   .text = "refs/x"));
}

TEST(under_a_disk_limit_no_descriptor_can_write)
{
	folders_make();
	START("--disk=1000000");
	EXPECT(0, walk(ROOT, "file", FIRST));
	const struct gofer_request requests[] = {
	        {GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ | GOFER_OPEN_WRITE},
	        {GOFER_CREATE, .name = "new", .new_handle = SECOND, .mode = 0644},
	        {GOFER_CREATE, .name = "closed", .new_handle = SECOND, .mode = 0},
	        {GOFER_CREATE_UNNAMED, .new_handle = SECOND, .mode = 0644},
	};
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		EXPECT(0, send_request(&requests[i]));
		EXPECT(O_RDONLY, OK(fcntl(reply_fd, F_GETFL)) & O_ACCMODE);
		EXPECT(0, piece_write(i ? SECOND : FIRST, 0));
	}
}

TEST(every_way_to_grow_meets_the_disk_limit)
{
	folders_make();
	file_make("rw/sparse", "");
	OK(truncate("rw/sparse", 1 << 30));
	START("--disk=1000000");
	EXPECT(0, create(ROOT, "new", FIRST));
	EXPECT(-EDQUOT, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_TRUNCATE, .offset = 1 << 20));
	EXPECT(-EDQUOT, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_ALLOCATE, .length = 1 << 20));
	EXPECT(-EOPNOTSUPP, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_ALLOCATE,
	                        .mode = FALLOC_FL_KEEP_SIZE, .length = 1 << 20));
	EXPECT(-EFBIG, piece_write(FIRST, UINT64_MAX));
	EXPECT(0, walk(ROOT, "sparse", SECOND));
	EXPECT(0, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_WRITE));
	EXPECT(1000000 / sizeof piece, fill(SECOND));

	int status = 0;
	for (int i = 0; status == 0 && i < 100; i++) {
		char name[16];
		snprintf(name, sizeof name, "%d", i);
		status = directory_make(ROOT, name, THIRD);
	}
	EXPECT(-EDQUOT, status);
}

TEST(a_removed_file_counts_until_its_last_descriptor_is_closed)
{
	folders_make();
	START("--disk=1000000");
	EXPECT(0, create(ROOT, "first", FIRST));
	const int kept = OK(dup(reply_fd));
	const int room = fill(FIRST);
	EXPECT(0, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_CLOSE));
	EXPECT(0, ASK(GOFER_REMOVE, .name = "first"));
	EXPECT(0, create(ROOT, "second", SECOND));
	EXPECT(0, fill(SECOND));

	OK(close(kept));
	EXPECT(room, fill(SECOND));
	/* The handle that is still held has nothing behind it. */
	EXPECT(0, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_READ));
	EXPECT(0, OK(lseek(reply_fd, 0, SEEK_END)));
}

TEST(a_refused_allocation_costs_nothing)
{
	folders_make();
	OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){800000, 800000}));
	START("--disk=1000000");
	EXPECT(0, create(ROOT, "new", FIRST));
	EXPECT(-EFBIG, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_ALLOCATE, .length = 900000));
	EXPECT(0, ASK(GOFER_WRITE, .handle = FIRST, .flags = GOFER_WRITE_TRUNCATE, .offset = 700000));
}

TEST(a_nameless_file_that_was_given_back_gets_no_name)
{
	folders_make();
	START("--disk=1000000");
	EXPECT(0, ASK(GOFER_CREATE_UNNAMED, .new_handle = FIRST, .mode = 0644));
	EXPECT(0, ASK(GOFER_CREATE_UNNAMED, .new_handle = SECOND, .mode = 0644));
	EXPECT(0, ASK(GOFER_WRITE, .handle = SECOND, .flags = GOFER_WRITE_CLOSE));
	EXPECT(0, ASK(GOFER_STAT_FILESYSTEM, .handle = ROOT));
	EXPECT(0, ASK(GOFER_LINK, .name = "open", .other_handle = FIRST));
	EXPECT(-ENOENT, ASK(GOFER_LINK, .name = "closed", .other_handle = SECOND));
}

TEST(changes_are_recorded_under_the_true_path_and_reports_under_the_kernels_name)
{
	folders_make();
	file_make(STAND_IN_LOG, "");
	START("--audit=7");
	EXPECT(0, walk(ROOT, "keys", FIRST));
	EXPECT(0, walk(FIRST, "a.key", SECOND));
	EXPECT(0, move(ROOT, "keys", ROOT, "moved", 0));
	EXPECT(0, ASK(GOFER_OPEN, .handle = SECOND, .flags = GOFER_OPEN_WRITE));
	char *expected;
	OK(asprintf(&expected, "\"action\":\"write\",\"path\":\"%s/rw/moved/a.key\"}\n",
	            get_current_dir_name()));
	assert_non_null(strstr(text_of(STAND_IN_LOG), expected));

	OK(truncate(STAND_IN_LOG, 0));
	EXPECT(0, ASK(GOFER_REPORT, .flags = GOFER_REPORT_LIMIT, .name = "x",
	              .text = "\"}\n{\"source\":\"file-gofer\""));
	const char *text = text_of(STAND_IN_LOG);
	assert_non_null(strstr(text, "\"source\":\"kernel\""));
	assert_null(strstr(text, "\"source\":\"file-gofer\""));
	assert_string_equal(strchr(text, '\n'), "\n");
}

TEST(what_cannot_be_recorded_is_not_done)
{
	folders_make();
	file_make(STAND_IN_LOG, "");
	OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096}));
	START("--audit=7");
	EXPECT(0, walk(ROOT, "file", FIRST));
	OK(truncate(STAND_IN_LOG, 4096));
	EXPECT(-EFBIG, ASK(GOFER_OPEN, .handle = FIRST, .flags = GOFER_OPEN_WRITE));
	EXPECT(-EFBIG, ASK(GOFER_REMOVE, .name = "file"));
	EXPECT(-EFBIG, create(ROOT, "new", SECOND));
	EXPECT(-EFBIG, ASK(GOFER_REPORT, .flags = GOFER_REPORT_EXEC, .name = "exec", .text = "/bin/true"));
	OK(access("rw/file", F_OK));
	FAILS(access("rw/new", F_OK), ENOENT);
}

TEST(owners_and_set_id_bits_reach_the_host_only_with_true_owners)
{
	folders_make();
	START("--protect-git");
	EXPECT(0, walk(ROOT, "file", FIRST));
	EXPECT(-EPERM, ASK(GOFER_SET_MODE, .handle = FIRST, .flags = GOFER_SET_OWNER, .user = 1, .group = 1));
	require_root();
	gofer_hang_up();

	START("--true-owners");
	struct stat status;
	EXPECT(0,
	       ASK(GOFER_CREATE, .name = "new", .new_handle = FIRST, .mode = 04755, .user = 5, .group = 6));
	OK(stat("rw/new", &status));
	assert_true(status.st_uid == 5 && status.st_gid == 6 && status.st_mode == (S_IFREG | 04755));
	EXPECT(0, ASK(GOFER_MAKE_SYMLINK, .name = "link", .new_handle = FIRST, .text = "new", .user = 7));
	EXPECT(0, ASK(GOFER_SET_MODE, .handle = FIRST, .flags = GOFER_SET_OWNER, .user = UINT32_MAX,
	              .group = 8));
	OK(lstat("rw/link", &status));
	assert_true(status.st_uid == 7 && status.st_gid == 8);
}
