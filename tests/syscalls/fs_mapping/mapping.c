#include <fcntl.h>
#include <linux/futex.h>

#include "tests/syscalls/memory/pages.h"

/* Each page is full of its own number, from 1. */
static int file_of_pages(size_t count)
{
	const int fd = OK(open("file", O_RDWR | O_CREAT | O_EXCL, 0600));
	char page[PAGE];
	for (size_t i = 0; i < count; i++) {
		memset(page, (int)i + 1, sizeof page);
		assert_int_equal(write(fd, page, sizeof page), sizeof page);
	}
	return fd;
}

static char byte_at(int fd, off_t offset)
{
	char byte;
	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	return byte;
}

TEST(a_shared_mapping_and_its_file_are_the_same_bytes)
{
	const int fd = file_of_pages(2);
	volatile char *page = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, PAGE));
	assert_int_equal(page[0], 2);
	page[0] = 'm';
	assert_int_equal(byte_at(fd, PAGE), 'm');
	OK(pwrite(fd, "w", 1, PAGE + 1));
	assert_int_equal(page[1], 'w');
	OK(msync((void *)page, PAGE, MS_SYNC));
	FAILS(msync((void *)page, PAGE, MS_SYNC | MS_ASYNC), EINVAL);
}

TEST(a_private_mapping_never_changes_its_file)
{
	const int fd = file_of_pages(1);
	char *page = OK(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, OK(open("file", O_RDONLY)), 0));
	page[0] = 'p';
	assert_int_equal(byte_at(fd, 0), 1);
	OK(madvise(page, PAGE, MADV_DONTNEED));
	assert_int_equal(page[0], 1);
}

TEST(a_mapping_gets_no_more_access_than_its_descriptor)
{
	file_of_pages(1);
	const int read_only = OK(open("file", O_RDONLY));
	FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, read_only, 0), EACCES);
	char *page = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, read_only, 0));
	FAILS(mprotect(page, PAGE, READ_WRITE), EACCES);
	FAILS(madvise(page, PAGE, MADV_REMOVE), EACCES);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, OK(open("file", O_WRONLY)), 0), EACCES);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, OK(open("file", O_PATH)), 0), EBADF);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, OK(open(".", O_RDONLY)), 0), ENODEV);
	FAILS(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, read_only, INT64_MAX & -PAGE), EOVERFLOW);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED_VALIDATE | 1 << 22, read_only, 0), EOPNOTSUPP);
}

TEST(pages_past_the_end_of_a_file_fault)
{
	const int fd = file_of_pages(2);
	char *pages = OK(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED, fd, 0));
	OK(ftruncate(fd, PAGE));
	expect_write_kills(pages + PAGE, SIGBUS);
	FAILS(syscall(SYS_getcwd, pages + PAGE, PAGE), EFAULT);
	OK(ftruncate(fd, 2 * PAGE));
	assert_int_equal(pages[PAGE], 0);
}

TEST(a_mapping_outlives_its_descriptor_and_its_name)
{
	const int fd = file_of_pages(3);
	char *pages = OK(mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
	OK(close(fd));
	OK(unlink("file"));
	const char *grown = OK(mremap(pages + PAGE, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
	assert_int_equal(grown[0], 2);
	assert_int_equal(grown[PAGE], 3);
}

TEST(futexes_meet_through_separate_mappings_of_a_file)
{
	const int fd = file_of_pages(2);
	pid_t child;
	CHILD (child) {
		const int own = OK(open("file", O_RDONLY));
		const uint32_t *word = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, own, PAGE));
		OK(syscall(SYS_futex, word, FUTEX_WAIT, *word, NULL));
	}
	char *pages = OK(mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED, fd, 0));
	while (OK(syscall(SYS_futex, pages + PAGE, FUTEX_WAKE, 1)) == 0)
		wait_until_asleep(child);
	expect_exit(child, 0);
}

TEST(dev_zero_maps_as_anonymous_memory)
{
	const int fd = OK(open("/dev/zero", O_RDWR));
	char *shared = OK(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0));
	char *private = OK(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, fd, 0));
	pid_t child;
	CHILD (child)
		shared[0] = private[0] = 1;
	expect_exit(child, 0);
	assert_int_equal(shared[0], 1);
	assert_int_equal(private[0], 0);
}
