/* The Gofer stays within its roots while the host changes them under it, and for any series of requests. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "tests/gofer/stand_in.h"
#include "tests/syscalls/harness.h"

#define WALK_COUNT 3000
#define REQUEST_COUNT 20000
#define FLAG_COUNT 4
#define PICK(array) (array)[random_below(ARRAY_SIZE(array))]

/* The roots, then handles that are free to assign. */
enum {
	WRITABLE,
	READ_ONLY,
	PROTECTED,
	FIRST,
	SECOND,
	HANDLE_COUNT = 10,
};

/* No request may change these. The first two may not even be seen. */
static const char *const kept[] = {"outside", "outside/file", "ro",
                                   "ro/file", "rw/guarded",   "rw/guarded/file"};
#define HIDDEN_COUNT 2
static struct stat before[ARRAY_SIZE(kept)];

static void set_up(void)
{
	static const char *const folders[] = {"rw", "rw/folder", "rw/guarded", "ro", "outside"};
	host_prepare();
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		char path[32];
		snprintf(path, sizeof path, "%s/file", folders[i]);
		OK(mkdir(folders[i], 0755));
		OK(close(OK(creat(path, 0644))));
	}
	OK(symlink("../outside", "rw/link"));
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		OK(stat(kept[i], &before[i]));
	gofer_start((const char *[]){"w:rw", "r:ro", "g:rw/guarded", NULL});
}

static void expect_all_kept(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		struct stat after;
		OK(stat(kept[i], &after));
		after.st_atim = before[i].st_atim;
		assert_memory_equal(&after, &before[i], sizeof after);
	}
}

static void expect_not_among_kept(uint64_t inode, size_t count)
{
	for (size_t i = 0; i < count; i++)
		assert_int_not_equal(inode, before[i].st_ino);
}

static void expect_harmless_descriptor(void)
{
	struct stat status;
	if (reply_fd < 0)
		return;
	OK(fstat(reply_fd, &status));
	assert_true(S_ISREG(status.st_mode));
	const bool writes = (OK(fcntl(reply_fd, F_GETFL)) & O_ACCMODE) != O_RDONLY;
	expect_not_among_kept(status.st_ino, writes ? ARRAY_SIZE(kept) : HIDDEN_COUNT);
}

/* Returns whether the first step met the symlink. */
static bool walk_through_folder(void)
{
	assert_int_equal(ASK(GOFER_WALK, .flags = GOFER_OPEN_READ, .step_count = 2,
	                     .steps = {{"folder", FIRST}, {"file", SECOND}}),
	                 0);
	expect_harmless_descriptor();
	int32_t status;
	struct gofer_attributes first;
	assert_int_equal(gofer_status_decode(&reply, &status), 0);
	assert_int_equal(status, 0);
	assert_int_equal(gofer_attributes_decode(&reply, &first), 0);
	expect_not_among_kept(first.inode, HIDDEN_COUNT);
	return S_ISLNK(first.mode);
}

TEST(a_folder_is_swapped_for_a_symlink_during_walks)
{
	set_up();
	pid_t swapper;
	CHILD (swapper) {
		for (;;)
			OK(renameat2(AT_FDCWD, "rw/folder", AT_FDCWD, "rw/link", RENAME_EXCHANGE));
	}
	bool met[2] = {false, false};
	for (int i = 0; i < WALK_COUNT || !met[false] || !met[true]; i++) {
		const bool is_link = walk_through_folder();
		met[is_link] = true;
		/* The handle stays what the walk found, whatever its name stands for by now. */
		assert_int_equal(ASK(GOFER_CREATE, .handle = FIRST, .name = "new", .new_handle = SECOND),
		                 is_link ? -ENOTDIR : 0);
		assert_int_equal(ASK(GOFER_REMOVE, .handle = FIRST, .name = "new"), is_link ? -ENOTDIR : 0);
	}
	OK(kill(swapper, SIGKILL));
	expect_killed(swapper, SIGKILL);
	expect_all_kept();
}

static uint32_t random_below(uint32_t bound)
{
	static unsigned short state[3] = {1, 2, 3};
	return nrand48(state) % bound;
}

static struct gofer_request request_invent(void)
{
	static const char *const names[] = {"file", "folder",  "link", "guarded",
	                                    "new",  "outside", "..",   "../ro"};
	static const char *const texts[] = {"user.a", "../outside", "../outside/file", "../ro/file",
	                                    "guarded"};
	static const uint32_t types[] = {0, 0, S_IFDIR, S_IFDIR, S_IFIFO};
	struct gofer_request request = {.kind = GOFER_RELEASE + random_below(GOFER_KIND_END - GOFER_RELEASE),
	                                .step_count = 2};
	/* A sync takes as long as the host's disk. */
	if (request.kind == GOFER_SYNC)
		request.kind = GOFER_WALK;
	request.handle = random_below(HANDLE_COUNT);
	request.other_handle = random_below(HANDLE_COUNT);
	request.new_handle = random_below(HANDLE_COUNT);
	request.name = PICK(names);
	request.other_name = PICK(names);
	request.text = PICK(texts);
	request.flags = random_below(2) ? 0 : random_below(FLAG_COUNT);
	request.mode = PICK(types) | S_IRWXU;
	request.steps[0] = (struct gofer_step){request.name, request.new_handle};
	request.steps[1] = (struct gofer_step){request.other_name, request.other_handle};
	return request;
}

TEST(no_series_of_requests_leaves_the_roots)
{
	set_up();
	bool succeeded[GOFER_KIND_END] = {0};
	for (int i = 0; i < REQUEST_COUNT; i++) {
		const struct gofer_request request = request_invent();
		succeeded[request.kind] |= send_request(&request) == 0;
		if (request.kind != GOFER_WATCH)
			expect_harmless_descriptor();
	}
	for (enum gofer_kind kind = GOFER_WALK; kind <= GOFER_SET_TIMES; kind++)
		assert_true(succeeded[kind]);
	expect_all_kept();
}
