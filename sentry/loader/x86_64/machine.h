/* What loading a program has to know of x86-64. */
#pragma once

#include "abi/x86_64/registers.h"

#define MACHINE_ELF_NUMBER 62
#define MACHINE_NAME "x86_64"
#define MACHINE_STACK_ALIGNMENT 16

/* Where position-independent programs go, before randomisation. */
#define MACHINE_PROGRAM_BASE 0x555555554000ULL
/* How far each part may be moved at random. Each is a power of two, and Linux's. */
#define MACHINE_MAPPING_RANDOM_BYTES (1ULL << 40)
#define MACHINE_STACK_RANDOM_BYTES (1ULL << 34)
#define MACHINE_HEAP_RANDOM_BYTES (1ULL << 25)
#define MACHINE_STACK_POINTER_RANDOM_BYTES (1ULL << 13)

static inline struct registers machine_initial_registers(uint64_t entry, uint64_t stack_pointer)
{
	return (struct registers){
	        .rip = entry,
	        .rsp = stack_pointer,
	        .rflags = LX_FLAGS_INITIAL,
	        .cs = LX_USER_CS,
	        .ss = LX_USER_SS,
	        .orig_rax = UINT64_MAX,
	};
}
