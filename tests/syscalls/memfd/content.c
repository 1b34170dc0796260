/* The bytes of a tmpfs file, before and after it is first mapped. */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096L
#define PUNCH (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE)
#define MODEL_BYTES (80 * PAGE)

static void map_once(int fd)
{
	OK(munmap(OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0)), PAGE));
}

static int file_new(bool mapped)
{
	const int fd = OK(memfd_create("content", 0));
	if (mapped)
		map_once(fd);
	return fd;
}

static long pages_used(int fd)
{
	struct stat status;
	OK(fstat(fd, &status));
	return status.st_blocks / (PAGE / 512);
}

TEST(holes_take_no_space_and_are_found)
{
	const off_t far = 1L << 40;
	for (int mapped = 0; mapped < 2; mapped++) {
		const int fd = file_new(mapped);
		OK(pwrite(fd, "a", 1, 3 * PAGE + 5));
		OK(pwrite(fd, "b", 1, far));
		assert_int_equal(pages_used(fd), 2);
		assert_int_equal(lseek(fd, 0, SEEK_DATA), 3 * PAGE);
		assert_int_equal(lseek(fd, 3 * PAGE + 1, SEEK_HOLE), 4 * PAGE);
		assert_int_equal(lseek(fd, 4 * PAGE, SEEK_DATA), far);
		assert_int_equal(lseek(fd, far, SEEK_HOLE), far + 1);

		OK(ftruncate(fd, far));
		FAILS(lseek(fd, 4 * PAGE, SEEK_DATA), ENXIO);
		OK(fallocate(fd, PUNCH, 3 * PAGE, PAGE));
		assert_int_equal(pages_used(fd), 0);
	}
}

TEST(fallocate_reserves_pages)
{
	for (int mapped = 0; mapped < 2; mapped++) {
		const int fd = file_new(mapped);
		OK(fallocate(fd, 0, 1, 20 * PAGE));
		assert_int_equal(lseek(fd, 0, SEEK_END), 20 * PAGE + 1);
		OK(fallocate(fd, FALLOC_FL_KEEP_SIZE, 30 * PAGE, 2 * PAGE));
		assert_int_equal(lseek(fd, 0, SEEK_END), 20 * PAGE + 1);
		assert_int_equal(pages_used(fd), 23);
		map_once(fd);
		assert_int_equal(pages_used(fd), 23);
		FAILS(fallocate(fd, FALLOC_FL_ZERO_RANGE, 0, PAGE), EOPNOTSUPP);
	}
}

TEST(a_long_fallocate_reserves_every_page)
{
	for (int mapped = 0; mapped < 2; mapped++) {
		const int fd = file_new(mapped);
		OK(fallocate(fd, 0, 1, 3000 * PAGE));
		assert_int_equal(lseek(fd, 0, SEEK_END), 3000 * PAGE + 1);
		assert_int_equal(pages_used(fd), 3001);
	}
}

TEST(the_last_offset_can_be_written)
{
	for (int mapped = 0; mapped < 2; mapped++) {
		const int fd = file_new(mapped);
		const off_t offset = INT64_MAX - 2 * PAGE;
		char byte = 0;
		assert_int_equal(pwrite(fd, "z", 1, offset), 1);
		map_once(fd);
		assert_int_equal(pread(fd, &byte, 1, offset), 1);
		assert_int_equal(byte, 'z');
	}
}

TEST(a_bad_buffer_leaves_nothing_behind)
{
	const int fd = file_new(false);
	char *pages = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	OK(mprotect(pages + PAGE, PAGE, PROT_NONE));
	FAILS(write(fd, pages + PAGE, PAGE), EFAULT);
	assert_int_equal(lseek(fd, 0, SEEK_END), 0);
	assert_int_equal(write(fd, pages, 2 * PAGE), PAGE);
	assert_int_equal(lseek(fd, 0, SEEK_END), PAGE);
	FAILS(pread(fd, pages, 1, 0), EFAULT);
}

TEST(mappings_and_calls_see_each_other)
{
	const int fd = file_new(false);
	OK(pwrite(fd, "first", 5, PAGE));
	char *mapping = OK(mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	assert_string_equal(mapping + PAGE, "first");
	OK(pwrite(fd, "later", 5, 2 * PAGE));
	assert_string_equal(mapping + 2 * PAGE, "later");

	char byte;
	mapping[0] = 'm';
	OK(pread(fd, &byte, 1, 0));
	assert_int_equal(byte, 'm');
	assert_int_equal(pages_used(fd), 3);

	OK(ftruncate(fd, PAGE));
	pid_t child;
	CHILD (child) {
		signal(SIGBUS, SIG_DFL);
		*(volatile char *)(mapping + PAGE) = 1;
	}
	expect_killed(child, SIGBUS);
}

TEST(many_mapped_files_keep_their_bytes)
{
	enum {
		COUNT = 400
	};
	int fds[COUNT];
	int *kept = NULL;
	for (int i = 0; i < COUNT; i++) {
		fds[i] = file_new(false);
		OK(ftruncate(fds[i], 100 * PAGE));
		int *mapping = OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fds[i], 50 * PAGE));
		*mapping = i;
		if (i == 0)
			kept = mapping;
		else
			OK(munmap(mapping, PAGE));
	}
	*kept = COUNT;
	for (int i = 0; i < COUNT; i++) {
		int value;
		OK(pread(fds[i], &value, sizeof value, 50 * PAGE));
		assert_int_equal(value, i ? i : COUNT);
		assert_int_equal(pages_used(fds[i]), 1);
	}
}

/* Applies one arbitrary change to the file and to `model`, which is zero from `*size` on. */
static void change_both(int fd, char *model, long *size, unsigned *seed)
{
	const long start = rand_r(seed) % (MODEL_BYTES - 1);
	const long length = 1 + rand_r(seed) % (rand_r(seed) % 2 ? MODEL_BYTES - start : 1);
	switch (rand_r(seed) % 4) {
	case 0:
		OK(ftruncate(fd, start));
		memset(model + start, 0, MODEL_BYTES - start);
		*size = start;
		return;
	case 1:
		OK(fallocate(fd, PUNCH, start, length));
		memset(model + start, 0, length);
		return;
	case 2:
		OK(fallocate(fd, 0, start, length));
		break;
	default:
		memset(model + start, 1 + rand_r(seed) % 255, length);
		assert_int_equal(pwrite(fd, model + start, length, start), length);
	}
	if (start + length > *size)
		*size = start + length;
}

TEST(arbitrary_changes_match_a_model)
{
	static char model[MODEL_BYTES], found[MODEL_BYTES];
	unsigned seed = 1;
	for (int round = 0; round < 10; round++) {
		const int fd = file_new(false);
		long size = 0;
		memset(model, 0, sizeof model);
		for (int step = 0; step < 50; step++) {
			if (step == 40)
				map_once(fd);
			change_both(fd, model, &size, &seed);
			assert_int_equal(pread(fd, found, sizeof found, 0), size);
			assert_int_equal(memcmp(found, model, size), 0);
		}
		OK(close(fd));
	}
}
