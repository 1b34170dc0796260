/* Reads and writes that are large enough to take a path of their own. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define LARGE (1L << 20)

static uint8_t *patterned(void)
{
	uint8_t *bytes = OK(mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	for (long i = 0; i < LARGE; i++)
		bytes[i] = i % 251;
	return bytes;
}

TEST(large_transfers_move_the_bytes_and_the_offset)
{
	uint8_t *written = patterned();
	uint8_t *read_back = memset(patterned(), 0, LARGE);
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	assert_int_equal(write(file, written + 1, LARGE - 1), LARGE - 1);
	assert_int_equal(pwrite(file, written, LARGE, LARGE), LARGE);
	assert_int_equal(lseek(file, 0, SEEK_CUR), LARGE - 1);
	struct stat status;
	OK(fstat(file, &status));
	assert_int_equal(status.st_size, 2 * LARGE);

	assert_int_equal(pread(file, read_back + 3, LARGE - 3, 2), LARGE - 3);
	assert_memory_equal(read_back + 3, written + 3, LARGE - 3);
	assert_int_equal(read(file, read_back, LARGE), LARGE);
	assert_memory_equal(read_back + 1, written, LARGE - 1);
	assert_int_equal(read(file, read_back, LARGE), 1);
}

TEST(large_appends_go_to_the_end)
{
	const int file = OK(open("file", O_WRONLY | O_CREAT | O_APPEND, 0600));
	assert_int_equal(write(OK(open("file", O_WRONLY)), "x", 1), 1);
	assert_int_equal(write(file, patterned(), LARGE), LARGE);
	assert_int_equal(lseek(file, 0, SEEK_END), LARGE + 1);
}

TEST(large_transfers_stop_at_a_fault)
{
	uint8_t *buffer = patterned();
	const int file = OK(open("file", O_RDWR | O_CREAT, 0600));
	assert_int_equal(write(file, buffer, LARGE), LARGE);

	OK(mprotect(buffer + LARGE / 2, LARGE / 2, PROT_NONE));
	assert_int_equal(pread(file, buffer, LARGE, 0), LARGE / 2);
	assert_int_equal(pwrite(file, buffer, LARGE, 0), LARGE / 2);
	FAILS(pread(file, buffer + LARGE / 2, LARGE / 2, 0), EFAULT);
	FAILS(pwrite(file, buffer + LARGE / 2, LARGE / 2, 0), EFAULT);
}
