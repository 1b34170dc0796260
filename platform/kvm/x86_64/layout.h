/* Where the platform's own pages lie, physically and in every address space. Shared with the assembler. */
#pragma once

/* Ring 0 sees the fixed pages and the page tables from here on. Ring 3 sees none of it. */
#define RING0_BASE 0xffffff8000000000

/* The fixed pages, by physical address. */
#define RING0_CODE 0x1000
#define RING0_GATES 0x2000
#define RING0_TABLES 0x3000 /* four pages */
#define RING3_CODE 0x7000
#define ZERO_PAGE 0x8000
#define REPLAY_LOG 0x10000
#define PROCESSOR_PAGES 0x20000 /* one for each vCPU */

#define REPLAY_LOG_ENTRIES 4096

/* Ring 0's code starts with a way out for each exception, and then for each kind of syscall instruction. */
#define EXIT_BYTES 2
#define EXCEPTION_COUNT 32
#define EXIT_SYSCALL 32
#define EXIT_SYSCALL_32_BIT 33
#define EXIT_COUNT 34

/* Workloads get what lies below. Above are two pages that ring 3 can use and ring 0 does not trust. */
#define WORKLOAD_END 0x7fff00000000
#define RING3_CODE_ADDRESS WORKLOAD_END
#define MAILBOXES_ADDRESS (WORKLOAD_END + 0x1000)

#define MAILBOX_BYTES 256
#define MAILBOX_COUNT 16

/* Within a mailbox. */
#define MAILBOX_STATE 0
#define MAILBOX_SPINS 4
#define MAILBOX_RESULT 8
#define MAILBOX_REGISTERS 16

#define STATE_ANSWERED 0
#define STATE_POSTED 1
#define STATE_TAKEN 2

#ifndef __ASSEMBLER__
#include <stddef.h>

#include "abi/x86_64/registers.h"

/* One for each of the first vCPUs, in each address space, any thread of which can write it at any time. */
struct mailbox {
	_Alignas(MAILBOX_BYTES) uint32_t state;
	uint32_t spins; /* how long to look for an answer before leaving the guest */
	uint64_t result;
	struct registers registers;
};

_Static_assert(offsetof(struct mailbox, registers) == MAILBOX_REGISTERS &&
                       sizeof(struct mailbox) == MAILBOX_BYTES,
               "the guest's offsets");

/* Labels in guest.S. */
extern const uint8_t ring0_code[], ring0_enter[], ring0_code_end[];
extern const uint8_t ring3_code[], ring3_direct[], ring3_stack_borrowed[], ring3_stack_back[], ring3_posted[];
extern const uint8_t ring3_direct_end[], ring3_compare_and_swap[], ring3_swapped[], ring3_code_end[];

static inline uint64_t ring0_address(const uint8_t *label)
{
	return RING0_BASE + RING0_CODE + ((uintptr_t)label - (uintptr_t)ring0_code);
}

static inline uint64_t ring0_exit_address(unsigned number)
{
	return RING0_BASE + RING0_CODE + (uint64_t)number * EXIT_BYTES;
}

static inline uint64_t ring3_address(const uint8_t *label)
{
	return RING3_CODE_ADDRESS + ((uintptr_t)label - (uintptr_t)ring3_code);
}
#endif
