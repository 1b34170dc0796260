/* The parts of the file ABI that differ between architectures. */
#pragma once

#include "abi/types.h"

#define LX_O_DIRECT 040000U
#define LX_O_LARGEFILE 0100000U
#define LX_O_DIRECTORY 0200000U
#define LX_O_NOFOLLOW 0400000U

struct lx_stat {
	uint64_t device;
	uint64_t inode;
	uint64_t links;
	uint32_t mode;
	uint32_t user;
	uint32_t group;
	uint32_t padding;
	uint64_t special_device;
	int64_t size;
	int64_t block_size;
	int64_t blocks;
	struct lx_timespec access_time;
	struct lx_timespec modify_time;
	struct lx_timespec change_time;
	int64_t unused[3];
};
