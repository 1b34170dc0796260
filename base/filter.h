/*
 * Host seccomp filters. Each process has one table of rules, in a file named NAME_filter.c, which
 * base/tools/filter_compile.c turns into BPF at build time. See add_filter in cmake/targets.cmake.
 */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define FILTER_MAX_CONDITIONS 4

/* Holds if (argument & mask) == value. An unused entry has no mask. */
struct filter_condition {
	unsigned argument;
	uint64_t mask;
	uint64_t value;
};

// clang-format off
#define ARG_IS(index, wanted) {index, UINT64_MAX, (uint64_t)(wanted)}
/* For an argument of which Linux reads only the low 32 bits. */
#define ARG_INT_IS(index, wanted) {index, UINT32_MAX, (uint32_t)(wanted)}
/* No bit is set but these. */
#define ARG_WITHIN(index, bits) {index, ~(uint64_t)(bits), 0}
#define ARG_MASKED_IS(index, bits, wanted) {index, (uint64_t)(bits), (uint64_t)(wanted)}
// clang-format on

/* Rules for the same call are alternatives. */
struct filter_rule {
	const char *call;
	const char *reason;
	struct filter_condition conditions[FILTER_MAX_CONDITIONS];
	unsigned only_with; /* the rule belongs to the variants that have all these feature bits */
	uint32_t action;    /* a SECCOMP_RET_* value; 0 for the table's `matched` */
};

struct filter_table {
	const struct filter_rule *rules;
	size_t rule_count;
	unsigned features;  /* all feature bits in use: one program is compiled for each combination */
	uint32_t matched;   /* SECCOMP_RET_* for a call that a rule matches */
	uint32_t unmatched; /* and for any other call or ABI */
};

/* What a table's file defines. It is linked into the compiler alone. */
extern const struct filter_table filter_table;

/* What the compiler defines: `const struct filter_program NAME_filter[]`, indexed by feature bits. */
struct filter_program {
	const struct sock_filter *instructions;
	uint16_t length;
};

/* Sets no_new_privs and installs the program with SECCOMP_FILTER_FLAG_* `flags`. Returns as seccomp(2). */
MUST_CHECK int filter_install(struct filter_program program, unsigned flags);
