/* The ways to make a trial run short. Each has levels from 1, and a higher level lets it get further. */
#pragma once

#include <stdbool.h>

struct usage {
	long bytes;
	long descriptors;
};

struct shortage {
	const char *name;
	void (*impose)(long level); /* in the trial's process and folder */
};

/* NULL for an unknown name. */
const struct shortage *shortage_find(const char *name);
/* For the shortages that the faulty programs inject. */
void shortage_use_plan(const char *path);

/* Stops injecting, and returns whether anything was injected since the last call. */
bool shortage_lift(void);
/* What the program that obeys the plan holds; zeros without a plan. */
struct usage usage_measure(void);
