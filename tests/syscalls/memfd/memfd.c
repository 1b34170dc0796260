/* memfd_create and seals. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096
#define MEMFD_NOEXEC_SEAL 8U
#define SEAL_EXEC 0x20

static int sealable(void)
{
	const int fd = OK(memfd_create("sealable", MFD_ALLOW_SEALING));
	OK(ftruncate(fd, PAGE));
	return fd;
}

TEST(memfd_is_an_empty_unlinked_file)
{
	const int fd = OK(memfd_create("a name", MFD_CLOEXEC));
	struct stat status;
	OK(fstat(fd, &status));
	assert_int_equal(status.st_mode, S_IFREG | 0777);
	assert_int_equal(status.st_nlink, 0);
	assert_int_equal(status.st_size, 0);
	assert_int_equal(status.st_uid, geteuid());
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(fd, F_GETFL) & O_ACCMODE, O_RDWR);

	char path[64], target[64] = {0};
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	OK(readlink(path, target, sizeof target - 1));
	assert_string_equal(target, "/memfd:a name (deleted)");
}

TEST(memfd_checks_its_arguments)
{
	char name[251] = {0};
	memset(name, 'x', 250);
	FAILS(memfd_create(name, 0), EINVAL);
	OK(memfd_create(name + 1, 0));
	FAILS(memfd_create("x", 0x100), EINVAL);
	FAILS(memfd_create((const char *)8, 0), EFAULT);
}

TEST(memfd_reopens_through_proc)
{
	const int fd = sealable();
	OK(write(fd, "abc", 3));
	char path[64], buffer[3];
	snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
	const int reader = OK(open(path, O_RDONLY));
	assert_int_equal(read(reader, buffer, 3), 3);
	assert_memory_equal(buffer, "abc", 3);
	FAILS(fcntl(reader, F_ADD_SEALS, F_SEAL_GROW), EPERM);
	FAILS(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, reader, 0), EACCES);
}

TEST(sealing_must_be_allowed_and_can_be_ended)
{
	const int plain = OK(memfd_create("plain", 0));
	assert_int_equal(fcntl(plain, F_GET_SEALS), F_SEAL_SEAL);
	FAILS(fcntl(plain, F_ADD_SEALS, F_SEAL_WRITE), EPERM);

	const int fd = sealable();
	assert_int_equal(fcntl(fd, F_GET_SEALS), 0);
	FAILS(fcntl(fd, F_ADD_SEALS, 0x1000), EINVAL);
	OK(fcntl(fd, F_ADD_SEALS, F_SEAL_SEAL));
	FAILS(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW), EPERM);
}

TEST(size_seals_hold_against_every_call)
{
	const int fd = sealable();
	OK(fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK));
	FAILS(ftruncate(fd, PAGE - 1), EPERM);
	FAILS(ftruncate(fd, PAGE + 1), EPERM);
	FAILS(pwrite(fd, "x", 1, PAGE), EPERM);
	FAILS(fallocate(fd, 0, PAGE, PAGE), EPERM);
	OK(ftruncate(fd, PAGE));
	assert_int_equal(pwrite(fd, "x", 1, PAGE - 1), 1);
}

TEST(write_seal_waits_for_writable_mappings_to_go)
{
	const int fd = sealable();
	char *shared = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));
	FAILS(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE), EBUSY);
	OK(munmap(shared, PAGE));
	OK(fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE));

	FAILS(write(fd, "x", 1), EPERM);
	FAILS(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE), EPERM);
	FAILS(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, 0), EPERM);
	char *copy = OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
	copy[0] = 'x';
	char byte;
	OK(pread(fd, &byte, 1, 0));
	assert_int_equal(byte, 0);
}

TEST(future_write_seal_spares_only_existing_mappings)
{
	const int fd = sealable();
	char *before = OK(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	OK(fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE));
	char *after = OK(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0));
	before[0] = 'x';
	assert_int_equal(after[0], 'x');
	FAILS(mprotect(after, PAGE, PROT_READ | PROT_WRITE), EACCES);
	FAILS(write(fd, "x", 1), EPERM);
}

TEST(exec_seal_fixes_the_execute_bits)
{
	const int fd = memfd_create("data", MEMFD_NOEXEC_SEAL);
	if (fd < 0 && errno == EINVAL)
		errno = ENOSYS;
	require_host_support(fd);
	assert_int_equal(fcntl(fd, F_GET_SEALS), SEAL_EXEC);
	FAILS(fchmod(fd, 0777), EPERM);
	OK(fchmod(fd, 0600));
}
