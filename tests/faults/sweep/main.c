/*
 * fault_sweep SCENARIO SHORTAGE [PLAN]: runs trials in the current folder at each level of the shortage,
 * until one is not touched by it. Prints how many were.
 */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "tests/faults/sweep/shortage.h"
#include "tests/faults/sweep/trial.h"

#define MAX_LEVEL 5000
#define FOLDER "trial"
/* A cache fills up and a late release catches up, but a leak grows every time. */
#define LEAK_REPEATS 100

static const struct scenario {
	const char *name;
	void (*run)(void);
	void (*check)(void); /* after the shortage, for one that meets new files in each trial */
} scenarios[] = {
        {"files", .run = scenario_files},
        {"existing-files", scenario_existing_files, existing_files_check},
        {"watches", .run = scenario_watches},
        {"mappings", .run = scenario_mappings},
        {"proc", .run = scenario_proc},
        {"fork", .run = scenario_fork},
        {"exec", .run = scenario_exec},
        {"threads", .run = scenario_threads},
        {"signals", .run = scenario_signals},
        {"namespaces", .run = scenario_namespaces},
        {"system-v", .run = scenario_system_v},
        {"pipes", .run = scenario_pipes},
        {"unix-sockets", .run = scenario_unix_sockets},
        {"loopback", .run = scenario_loopback},
        {"epoll", .run = scenario_epoll},
        {"terminal", .run = scenario_terminal},
};

static const struct scenario *scenario;
static const struct shortage *shortage;
static long level;

static _Noreturn void sweep_fail(const char *what, long detail)
{
	fprintf(stderr, "%s with %s at level %ld: %s %ld\n", scenario->name, shortage->name, level, what,
	        detail);
	exit(EXIT_FAILURE);
}

static int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

/* Returns whether the shortage touched it. */
static bool trial_run(void)
{
	if (mkdir(FOLDER, 0755) < 0)
		sweep_fail("mkdir fails with", errno);
	const pid_t child = fork();
	if (child == 0) {
		STEP(chdir(FOLDER));
		shortage->impose(level);
		scenario->run();
		_exit(TRIAL_DONE);
	}
	int status = 0;
	/*
	 * Asking for its usage waits until the host has reaped its stub, and so until its memory is given
	 * back.
	 */
	if (child < 0 || wait4(child, &status, 0, &(struct rusage){0}) < 0)
		sweep_fail("fork or wait fails with", errno);
	const bool was_injected = shortage_lift();
	if (!WIFEXITED(status) || (WEXITSTATUS(status) != TRIAL_DONE && WEXITSTATUS(status) != TRIAL_REFUSED))
		sweep_fail("the trial's wait status is", status);
	if (nftw(FOLDER, entry_remove, 8, FTW_DEPTH | FTW_PHYS) < 0)
		sweep_fail("removing its folder fails with", errno);
	if (scenario->check)
		scenario->check();
	trial_serial++;
	return was_injected || WEXITSTATUS(status) == TRIAL_REFUSED;
}

static bool level_try(void)
{
	struct usage before = usage_measure();
	const bool was_touched = trial_run();
	for (int repeat = 0; !scenario->check; repeat++) {
		const struct usage after = usage_measure();
		if (after.bytes <= before.bytes && after.descriptors <= before.descriptors)
			break;
		if (repeat == LEAK_REPEATS && after.bytes > before.bytes)
			sweep_fail("bytes leaked each time:", after.bytes - before.bytes);
		if (repeat == LEAK_REPEATS)
			sweep_fail("descriptors leaked each time:", after.descriptors - before.descriptors);
		before = after;
		trial_run();
	}
	return was_touched;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], QUIT_ARGUMENT) == 0)
		return TRIAL_DONE;
	EXPECT(argc == 3 || argc == 4);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		if (strcmp(scenarios[i].name, argv[1]) == 0)
			scenario = &scenarios[i];
	shortage = shortage_find(argv[2]);
	EXPECT(scenario && shortage);
	if (argc == 4)
		shortage_use_plan(argv[3]);

	for (level = 1; level_try(); level++)
		if (level == MAX_LEVEL)
			sweep_fail("it never succeeds; trials:", trial_serial);
	printf("%ld\n", level - 1);
	return EXIT_SUCCESS;
}
