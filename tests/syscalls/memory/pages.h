/* What the tests of memory share. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define PAGE 4096UL
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE_ZEROS (MAP_PRIVATE | MAP_ANONYMOUS)
#define SHARED_ZEROS (MAP_SHARED | MAP_ANONYMOUS)

static inline char *pages_new(size_t count)
{
	return OK(mmap(NULL, count * PAGE, READ_WRITE, PRIVATE_ZEROS, -1, 0));
}

static inline bool page_is_mapped(void *page)
{
	return msync(page, PAGE, MS_ASYNC) == 0;
}

static inline void expect_write_kills(char *address, int signal_number)
{
	pid_t child;
	CHILD (child) {
		OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
		*(volatile char *)address = 1;
	}
	expect_killed(child, signal_number);
}

/* A line of /proc/self/status, in KiB. */
static inline long status_kib(const char *name)
{
	FILE *status = fopen("/proc/self/status", "r");
	assert_non_null(status);
	char line[256];
	long value = -1;
	while (fgets(line, sizeof line, status)) {
		if (strncmp(line, name, strlen(name)) == 0)
			value = strtol(line + strlen(name) + 1, NULL, 10);
	}
	fclose(status);
	return value;
}
