/* The processor's exceptions, and the signals that Linux makes of them. */
#pragma once

#include "platform/platform.h"

enum vector {
	VECTOR_DIVIDE = 0,
	VECTOR_DEBUG = 1,
	VECTOR_BREAKPOINT = 3,
	VECTOR_OVERFLOW = 4,
	VECTOR_INVALID_OPCODE = 6,
	VECTOR_SEGMENT_ABSENT = 11,
	VECTOR_STACK_SEGMENT = 12,
	VECTOR_PROTECTION = 13,
	VECTOR_PAGE_FAULT = 14,
	VECTOR_X87 = 16,
	VECTOR_ALIGNMENT = 17,
	VECTOR_SIMD = 19,
};

/* For any but a page fault. `fxsave` is read only for VECTOR_X87 and VECTOR_SIMD. */
struct trap exception_trap(unsigned vector, uint64_t error_code, const struct registers *registers,
                           const void *fxsave);

/* PROT_READ, PROT_WRITE or PROT_EXEC. */
uint32_t page_fault_access(uint64_t error_code);
/* For one that fault_resolve has refused with `error`. */
struct trap page_fault_trap(uint64_t address, uint64_t error_code, int error);
