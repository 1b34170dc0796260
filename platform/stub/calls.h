/* The host calls that the Sentry can have a stub make. */
#pragma once

#include <sched.h>
#include <stdint.h>

/* The bits that choose a variant of stub_filter. */
#define STUB_WITH_PTRACE 1u
#define STUB_WITH_BELLS 2u

/* Every thread is a host process, a child of the Sentry, with the Sentry's descriptor table. */
#define STUB_CLONE_FLAGS (CLONE_FILES | CLONE_FS | CLONE_PARENT)
#define STUB_CLONE_SHARING (CLONE_VM | CLONE_SIGHAND)

struct stub_call {
	uint64_t number;
	uint64_t arguments[6];
};
