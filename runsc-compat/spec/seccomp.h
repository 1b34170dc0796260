/*
 * Compiles the `linux.seccomp` of a config.json, which is distrusted, into the program that the Sentry runs
 * on each of the workload's syscalls. The host never sees it.
 */
#pragma once

#include "runsc-compat/spec/field.h"

#define SECCOMP_ACTION_NAME_COUNT 8
#define SECCOMP_OPERATOR_NAME_COUNT 7
#define SECCOMP_FLAG_NAME_COUNT 3

extern const char *const seccomp_action_names[SECCOMP_ACTION_NAME_COUNT];
extern const char *const seccomp_operator_names[SECCOMP_OPERATOR_NAME_COUNT];
extern const char *const seccomp_flag_names[SECCOMP_FLAG_NAME_COUNT];

/* The program belongs to the document, and is empty if there is no profile. */
MUST_CHECK int seccomp_profile_compile(struct document *document, struct bytes *out);
