/*
 * Which allocation is to fail. The plan is a file beside the faulty programs, and each of them maps it. A
 * workload that maps it too can change it with no syscall. faults_support.py has the same layout.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define PLAN_FILE "plan"

struct plan {
	char program[32];          /* the one that obeys */
	atomic_long countdown;     /* the allocation that brings it to 0 fails; at 0 none does */
	atomic_long persists;      /* if so, it stays at 1 and all later ones fail too */
	atomic_long failure_count; /* of those that were made to fail */

	/* Once this is set, the program's next host call fills in the two figures and clears it. */
	atomic_long wants_census;
	atomic_long used_bytes;
	atomic_long descriptor_count;
};
