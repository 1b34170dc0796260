/* The devices that have no state. */
#include <fcntl.h>
#include <linux/random.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "tests/syscalls/readiness.h"

TEST(null_swallows_and_full_refuses)
{
	const int null = OK(open("/dev/null", O_RDWR));
	put_text(null, "gone");
	expect_read(null, "");
	assert_int_equal(lseek(null, 5, SEEK_SET), 0);
	assert_false(isatty(null));
	struct stat status;
	OK(fstat(null, &status));
	assert_int_equal(status.st_mode, S_IFCHR | 0666);
	assert_int_equal(status.st_rdev, makedev(1, 3));
	FAILS(write(OK(open("/dev/full", O_WRONLY)), "x", 1), ENOSPC);
}

TEST(zero_reads_and_maps_as_zeros)
{
	static char buffer[1 << 20];
	const int zero = OK(open("/dev/zero", O_RDWR));
	memset(buffer, 1, sizeof buffer);
	assert_int_equal(read(zero, buffer, sizeof buffer), sizeof buffer);
	assert_null(memchr(buffer, 1, sizeof buffer));

	char *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, zero, 0);
	assert_ptr_not_equal(shared, MAP_FAILED);
	pid_t child;
	CHILD (child)
		shared[0]++;
	expect_exit(child, 0);
	assert_int_equal(shared[0], 1);
}

TEST(random_bytes_differ)
{
	char first[64];
	char second[64];
	const int urandom = OK(open("/dev/urandom", O_RDONLY));
	assert_int_equal(read(urandom, first, sizeof first), sizeof first);
	assert_int_equal(read(OK(open("/dev/random", O_RDONLY)), second, sizeof second), sizeof second);
	assert_memory_not_equal(first, second, sizeof first);
	assert_int_equal(ioctl_number(urandom, RNDGETENTCNT), 256);
}
