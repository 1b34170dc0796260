/* The first contents of a program's stack: its arguments, its environment and the auxiliary vector. */
#pragma once

#include "sentry/loader/program.h"

#define STACK_RANDOM_BYTES 16

struct stack_contents {
	const struct program *program;
	const struct cred *cred;
	bool secure;
	uint64_t top;
	uint64_t padding_bytes; /* left between the strings and the rest */
	uint64_t program_bias;
	uint64_t interpreter_bias;
	uint64_t vdso_address;
	uint8_t random[STACK_RANDOM_BYTES]; /* AT_RANDOM */
};

/* At least as many bytes as stack_write uses. */
uint64_t stack_needed_bytes(const struct stack_contents *contents);

/* Writes to the stack, which is mapped, and records in `mm` where things are. */
MUST_CHECK int stack_write(struct mm *mm, const struct stack_contents *contents);
