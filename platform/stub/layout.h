/*
 * The stub's part of a workload's address space, above everything that the workload may map. Shared with the
 * assembler.
 *
 *   slot 0        the stub's code and its filter, read-only
 *   slots 1...    seccomp platform only, one for each thread: a signal stack, with the mailbox on top
 */
#pragma once

#define STUB_AREA_BYTES 0x10000000
#define STUB_SLOT_BYTES 0x4000
#define STUB_SLOT_COUNT (STUB_AREA_BYTES / STUB_SLOT_BYTES)

#define MAILBOX_BYTES 192
#define MAILBOX_CONTEXT 0
#define MAILBOX_FS_BASE 8
#define MAILBOX_GS_BASE 16
#define MAILBOX_RESULT 24
#define MAILBOX_NUMBER 32
#define MAILBOX_ARGUMENTS 40
#define MAILBOX_CHILD_MAILBOX 88
#define MAILBOX_CHILD_TOKEN 96
#define MAILBOX_CHILD_MEMFD 104

/* How the Sentry answers a ring. */
#define COMMAND_RESUME 0
#define COMMAND_CALL 1
#define COMMAND_COMPARE_AND_SWAP 2

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* Any thread of the address space can write it at any time. */
struct mailbox {
	uint64_t context; /* the ucontext to resume */
	uint64_t fs_base;
	uint64_t gs_base;
	int64_t result;
	uint64_t number;
	uint64_t arguments[6];
	/* For the child of a clone, which gets them in registers. */
	uint64_t child_mailbox;
	uint64_t child_token;
	int64_t child_memfd; /* negative if it shares its parent's memory */
};

_Static_assert(offsetof(struct mailbox, result) == MAILBOX_RESULT &&
                       offsetof(struct mailbox, child_memfd) == MAILBOX_CHILD_MEMFD &&
                       sizeof(struct mailbox) <= MAILBOX_BYTES,
               "the stub's offsets");

/* Labels in stub.S. template_address says where each lies in a stub. */
extern const uint8_t stub_code[], stub_code_end[];
extern const uint8_t stub_start[], stub_on_signal[], stub_traced_call[], stub_traced_compare_and_swap[];
#endif
