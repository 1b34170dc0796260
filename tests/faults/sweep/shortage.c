#include "tests/faults/sweep/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/math.h"
#include "tests/faults/plan.h"
#include "tests/faults/sweep/trial.h"

#define MAX_BALLAST 4096

static struct plan *plan;
static int plan_file;

void shortage_use_plan(const char *path)
{
	plan_file = STEP(open(path, O_RDWR));
	plan = STEP(mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, plan_file, 0));
}

bool shortage_lift(void)
{
	if (!plan)
		return false;
	plan->countdown = 0;
	return atomic_exchange(&plan->failure_count, 0) > 0;
}

struct usage usage_measure(void)
{
	if (!plan)
		return (struct usage){0};
	/* The first has the Sentry call the host, and in a share the second has the Gofer do so. */
	for (plan->wants_census = true; plan->wants_census;) {
		STEP(fstat(plan_file, &(struct stat){0}));
		STEP(statfs(".", &(struct statfs){0}));
	}
	return (struct usage){plan->used_bytes, plan->descriptor_count};
}

static void one_allocation_fail(long level)
{
	plan->persists = false;
	plan->countdown = level;
}

static void later_allocations_fail(long level)
{
	plan->persists = true;
	plan->countdown = level;
}

/* Each shared mapping takes one of the Sentry's. */
static void host_descriptors_take(long level)
{
	static void *pages[MAX_BALLAST];
	long count = 0;
	while ((pages[count] = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) !=
	       MAP_FAILED)
		EXPECT(++count < MAX_BALLAST);
	EXPECT(errno == ENFILE || errno == ENOMEM);
	for (long i = 0; i < MIN(level - 1, count); i++)
		STEP(munmap(pages[i], PAGE_BYTES));
}

static void blocks_take(long level)
{
	static const char block[16 * PAGE_BYTES];
	const int ballast = STEP(creat("ballast", 0600));
	while (write(ballast, block, sizeof block) > 0)
		continue;
	EXPECT(errno == ENOSPC);
	STEP(ftruncate(ballast, MAX(lseek(ballast, 0, SEEK_CUR) - (level - 1) * PAGE_BYTES, 0)));
}

static const char *ballast_name(long number)
{
	static char name[32];
	snprintf(name, sizeof name, "ballast%ld", number);
	return name;
}

static void inodes_take(long level)
{
	long count = 0;
	while (symlink("nothing", ballast_name(count)) == 0)
		EXPECT(++count < MAX_BALLAST);
	EXPECT(errno == ENOSPC);
	for (long i = 0; i < MIN(level - 1, count); i++)
		STEP(unlink(ballast_name(i)));
}

const struct shortage *shortage_find(const char *name)
{
	static const struct shortage shortages[] = {
	        {"one-allocation", one_allocation_fail},
	        {"later-allocations", later_allocations_fail},
	        {"host-descriptors", host_descriptors_take},
	        {"blocks", blocks_take},
	        {"inodes", inodes_take},
	};
	for (size_t i = 0; i < ARRAY_SIZE(shortages); i++)
		if (strcmp(shortages[i].name, name) == 0)
			return &shortages[i];
	return NULL;
}
