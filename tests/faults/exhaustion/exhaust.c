#include "tests/faults/exhaustion/exhaust.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

void descriptor_limit_lift(void)
{
	struct rlimit limit;
	OK(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = limit.rlim_max;
	OK(setrlimit(RLIMIT_NOFILE, &limit));
}

void descriptors_close(void)
{
	closefrom(STDERR_FILENO + 1);
}

void expect_life_goes_on(void)
{
	pid_t child;
	CHILD (child) {
		OK(execl("/bin/sh", "sh", "-c", "echo alive | cat >alive && grep -q alive alive && rm alive",
		         NULL));
	}
	expect_exit(child, EXIT_SUCCESS);
}
