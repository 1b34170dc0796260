/* What the tests of files and mounts share. */
#pragma once

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define BAD_ADDRESS ((void *)8)

/* Returns the file open for reading and writing, at offset 0. */
static inline int file_with(const char *name, const char *contents)
{
	const int fd = OK(open(name, O_RDWR | O_CREAT | O_TRUNC, 0644));
	assert_int_equal(pwrite(fd, contents, strlen(contents), 0), strlen(contents));
	return fd;
}

static inline void make_file(const char *name, const char *contents)
{
	OK(close(file_with(name, contents)));
}

static inline void expect_contents(const char *name, const char *contents)
{
	char buffer[256] = "";
	const int fd = OK(open(name, O_RDONLY));
	assert_int_equal(read(fd, buffer, sizeof buffer - 1), strlen(contents));
	assert_string_equal(buffer, contents);
	OK(close(fd));
}

static inline struct stat status_of(const char *name)
{
	struct stat status;
	OK(lstat(name, &status));
	return status;
}

/* For checks that root would pass. */
static inline void drop_root(void)
{
	if (geteuid() != 0)
		return;
	OK(chown(".", 65534, 65534));
	OK(setresgid(65534, 65534, 65534));
	OK(setresuid(65534, 65534, 65534));
}
