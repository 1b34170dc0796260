/*
 * The sandbox's one virtual machine, and its physical memory: a window of the Sentry's address space, which
 * KVM is told of chunk by chunk. In rising order it holds
 *
 *   fixed pages and page tables   all that ring 0 trusts; never mapped writable for ring 3
 *   frames                        workloads' private pages
 *   views                         mappings of host files, which the Sentry must never touch by itself
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/math.h"

#define MACHINE_TABLES_START (2 * MIB)
#define MACHINE_TABLES_END (2 * GIB)
/* The gap holds the addresses of a PC's devices, which KVM may treat specially. */
#define MACHINE_FRAMES_START (4 * GIB)
#define MACHINE_CHUNK_BYTES (128 * MIB)

struct machine {
	int fd;
	uint8_t *window;
	uint64_t views_start; /* and the end of the frames */
	uint64_t views_end;
};

extern struct machine machine;

MUST_CHECK int machine_create(int device, unsigned physical_address_bits);

static inline void *machine_pointer(uint64_t physical)
{
	return machine.window + physical;
}

static inline uint64_t machine_physical(const void *pointer)
{
	return (const uint8_t *)pointer - machine.window;
}

/* Makes a page usable by the guest, and below the views by the Sentry too. */
MUST_CHECK int machine_provide(uint64_t physical);
/* Undoes that, and its charge, for the chunks within a range that holds no view. */
void machine_withdraw(uint64_t start, uint64_t end);

/* Puts part of the window back to inaccessible. */
void machine_vacate(uint64_t physical, uint64_t length);

/* Makes KVM drop every translation that it has derived. They are slow to rebuild. */
void machine_forget_translations(void);
