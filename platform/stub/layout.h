/*
 * The stub's part of a workload's address space, above everything that the workload may map. Shared with the
 * assembler.
 *
 *   slot 0        the stub's code and its filter, read-only, and the bells
 *   slots 1...    seccomp platform only, one for each thread. From the bottom: the frame that a direct entry
 *                 saves, with its parcels, the signal stack, and the mailbox
 */
#pragma once

#define STUB_AREA_BITS 28
#define STUB_AREA_BYTES (1 << STUB_AREA_BITS)
#define STUB_SLOT_BYTES 0x4000
#define STUB_SLOT_COUNT (STUB_AREA_BYTES / STUB_SLOT_BYTES)

/* Within slot 0. */
#define STUB_BELLS 0x3000
#define STUB_BELLS_BYTES 0x1000

/* Within a bell. */
#define BELL_IS_RUNG 0
#define BELL_HAS_SLEEPER 4

/* Within a slot. */
#define DIRECT_CONTEXT 88 /* so that its registers start a cache line */
#define PARCEL_HINTS 512  /* for each syscall: the register to read through, as below, or 0 */
#define PARCEL_HINT_COUNT 384
#define PARCEL_INPUT (PARCEL_HINTS + PARCEL_HINT_COUNT)
#define PARCEL_INPUT_BYTES 128
#define DIRECT_FPU (PARCEL_INPUT + PARCEL_INPUT_BYTES)
#define PARCEL_OUTPUT (DIRECT_FPU + 4096)
#define PARCEL_OUTPUT_BYTES 1024
#define SIGNAL_STACK (PARCEL_OUTPUT + PARCEL_OUTPUT_BYTES)
#define MAILBOX_BYTES 256
#define MAILBOX_IN_SLOT (STUB_SLOT_BYTES - MAILBOX_BYTES)

/* Registers by their place in a ucontext. */
#define CONTEXT_R10 2
#define CONTEXT_RDI 8
#define CONTEXT_RSI 9
#define CONTEXT_RAX 13
#define CONTEXT_RIP 16
#define CONTEXT_FLAGS 17

/* Within a mailbox. */
#define MAILBOX_STATE 0
#define MAILBOX_SPINS 4
#define MAILBOX_COMMAND 8
#define MAILBOX_RUN_TICKS 12
#define MAILBOX_CONTEXT 16
#define MAILBOX_FS_BASE 24
#define MAILBOX_GS_BASE 32
#define MAILBOX_RESULT 40
#define MAILBOX_PARCEL_ADDRESS 48
#define MAILBOX_PARCEL_LENGTH 56
#define MAILBOX_NUMBER 64
#define MAILBOX_ARGUMENTS 72
#define MAILBOX_CHILD_MAILBOX 120
#define MAILBOX_CHILD_TOKEN 128
#define MAILBOX_CHILD_MEMFD 136
#define MAILBOX_FPU_FEATURES 144
#define MAILBOX_SCRATCH 152
#define MAILBOX_RESUME_TICK 160
#define MAILBOX_CORE 164
#define MAILBOX_BELL 168

/* A trap is posted, and either taken and answered in the mailbox, or rung in. */
#define STATE_RINGING 0
#define STATE_POSTED 1
#define STATE_TAKEN 2
#define STATE_ANSWERED 3

/* How the Sentry answers. */
#define COMMAND_RESUME 0
#define COMMAND_RETURN 1
#define COMMAND_CALL 2
#define COMMAND_COMPARE_AND_SWAP 3

/* SIGUSR1, which makes a stub trap. */
#define STUB_INTERRUPT_SIGNAL 10

#ifndef __ASSEMBLER__
#include <stddef.h>
#include <stdint.h>

/* See bells.h. The escort sleeps on the first word, and the stub on the second. */
struct bell {
	_Alignas(64) uint32_t is_rung;
	uint32_t has_sleeper;
};

/* Any thread of the address space can write it at any time. */
struct mailbox {
	uint32_t state;
	uint32_t spins; /* how long to look for an answer before ringing */
	uint32_t command;
	uint32_t run_ticks; /* at a trap: how far the TSC has gone since the workload was resumed */
	uint64_t context;   /* the ucontext of the trap, and to resume */
	uint64_t fs_base;
	uint64_t gs_base;
	int64_t result;
	uint64_t parcel_address; /* of the input at a direct entry, and of the output at its return */
	uint32_t parcel_length;

	/* An order. */
	_Alignas(64) uint64_t number;
	uint64_t arguments[6];
	/* For the child of a clone, which gets them in registers. */
	uint64_t child_mailbox;
	uint64_t child_token;
	int64_t child_memfd; /* negative if it shares its parent's memory */

	uint64_t fpu_features; /* what a direct entry saves */
	uint64_t scratch;
	uint32_t resume_tick;
	uint32_t core; /* from which it last rang a bell */
	uint64_t bell; /* the address of its escort's, or 0 */
};

_Static_assert(offsetof(struct mailbox, bell) == MAILBOX_BELL &&
                       offsetof(struct mailbox, parcel_length) == MAILBOX_PARCEL_LENGTH &&
                       sizeof(struct mailbox) <= MAILBOX_BYTES,
               "the stub's offsets");

/* Labels in stub.S. template_address says where each lies in a stub. */
extern const uint8_t stub_code[], stub_code_end[];
extern const uint8_t stub_start[], stub_on_signal[], stub_traced_call[], stub_traced_compare_and_swap[];
extern const uint8_t stub_direct[], stub_direct_check_end[], stub_direct_refused[], stub_doze_signals[];
#endif
