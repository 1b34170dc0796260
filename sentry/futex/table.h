/* The root of the futex state. All zeros is empty. */
#pragma once

#include <stdint.h>

#include "base/containers.h"

struct futex_table {
	RB_HEAD(futex_tree, futex_waiter) waiters;
	uint64_t arrivals;
};
