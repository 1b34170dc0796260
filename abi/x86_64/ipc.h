/* The one System V struct whose layout is x86-64's own. */
#pragma once

#include "abi/ipc.h"

struct lx_semid_ds {
	struct lx_ipc_permissions permissions;
	int64_t operation_time;
	uint64_t unused_first;
	int64_t change_time;
	uint64_t unused_second;
	uint64_t semaphore_count;
	uint64_t unused[2];
};
