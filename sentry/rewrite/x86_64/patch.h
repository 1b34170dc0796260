/*
 * How to send one syscall instruction through a trampoline. The code is distrusted. Either way, every address
 * at which an instruction began still begins one that does the same, so no jump can land in the middle of a
 * patch.
 *
 * - Where `mov $number, %eax` comes just before it, that becomes a jump, and the trampoline does the mov.
 * - Otherwise the syscall becomes a short jump to nearby alignment padding, which gets the long jump.
 */
#pragma once

#include "abi/x86_64/registers.h"
#include "base/bytes.h"

#define SYSCALL_BYTES 2
#define TRAMPOLINE_BYTES 32
/* A trampoline lies no further than this from its site. */
#define TRAMPOLINE_REACH_BYTES 0x7ff00000ULL
#define PATCH_MAX_EDITS 2

struct edit {
	uint64_t address;
	uint8_t length; /* 0 if unused */
	uint8_t before[16];
	uint8_t after[16];
};

struct patch {
	uint64_t site; /* the syscall instruction */
	uint64_t trampoline;
	uint32_t number; /* as seen; constant only with `moves_number` */
	bool moves_number;
	struct edit edits[PATCH_MAX_EDITS]; /* the first holds the long jump */
};

/*
 * `code` lies at `address`, and has just made syscall `number` at `site`. -ENOTSUP if neither way is safe
 * there.
 */
MUST_CHECK int patch_plan(struct bytes code, uint64_t address, uint64_t site, uint32_t number,
                          struct patch *out);

/* Completes a plan, and makes the code of its trampoline, which leads to platform_direct_entry(). */
void patch_aim(struct patch *patch, uint64_t trampoline, uint64_t entry, uint8_t code[TRAMPOLINE_BYTES]);

/* If the thread is between the site and the entry, puts it at the site, as if there were no patch. */
bool patch_step_back(const struct patch *patch, struct registers *registers);
