/* Futexes. */
#pragma once

#include "abi/types.h"

enum lx_futex_command {
	LX_FUTEX_WAIT = 0,
	LX_FUTEX_WAKE = 1,
	LX_FUTEX_REQUEUE = 3,
	LX_FUTEX_CMP_REQUEUE = 4,
	LX_FUTEX_WAKE_OP = 5,
	LX_FUTEX_LOCK_PI = 6,
	LX_FUTEX_UNLOCK_PI = 7,
	LX_FUTEX_TRYLOCK_PI = 8,
	LX_FUTEX_WAIT_BITSET = 9,
	LX_FUTEX_WAKE_BITSET = 10,
	LX_FUTEX_WAIT_REQUEUE_PI = 11,
	LX_FUTEX_CMP_REQUEUE_PI = 12,
	LX_FUTEX_LOCK_PI2 = 13,
};

#define LX_FUTEX_PRIVATE_FLAG 128U
#define LX_FUTEX_CLOCK_REALTIME 256U
#define LX_FUTEX_BITSET_MATCH_ANY UINT32_MAX

/* The word of a robust or priority-inheritance lock. */
#define LX_FUTEX_WAITERS 0x80000000U
#define LX_FUTEX_OWNER_DIED 0x40000000U
#define LX_FUTEX_TID_MASK 0x3fffffffU

/* FUTEX_WAKE_OP packs 4 bits of operation, 4 of comparison, and a 12-bit operand for each. */
enum lx_futex_operation {
	LX_FUTEX_OP_SET,
	LX_FUTEX_OP_ADD,
	LX_FUTEX_OP_OR,
	LX_FUTEX_OP_ANDN,
	LX_FUTEX_OP_XOR,
	LX_FUTEX_OP_OPARG_SHIFT = 8,
};

enum lx_futex_comparison {
	LX_FUTEX_OP_CMP_EQ,
	LX_FUTEX_OP_CMP_NE,
	LX_FUTEX_OP_CMP_LT,
	LX_FUTEX_OP_CMP_LE,
	LX_FUTEX_OP_CMP_GT,
	LX_FUTEX_OP_CMP_GE,
};

#define LX_FUTEX2_SIZE_U32 2U
#define LX_FUTEX_WAITV_MAX 128

struct lx_futex_waitv {
	uint64_t value;
	guest_addr address;
	uint32_t flags;
	uint32_t reserved;
};

/* The lowest bit of a link says that the lock it leads to inherits priority. */
struct lx_robust_list_head {
	uint64_t first;
	int64_t word_offset;
	uint64_t pending;
};

#define LX_ROBUST_LIST_LIMIT 2048
