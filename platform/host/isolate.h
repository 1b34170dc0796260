/* The layers of the Sentry's confinement, in the order in which they are applied. A failure is fatal. */
#pragma once

#include <stdbool.h>

/* Bits that choose a variant of sentry_filter. */
#define SENTRY_WITH_PID_NAMESPACE 1u
#define SENTRY_WITH_PTRACE 2u
#define SENTRY_WITH_KVM 4u
#define SENTRY_WITH_STUBS 8u /* on every platform but KVM */
#define SENTRY_WITH_BELLS 16u

/*
 * The low bits of the id of a thread's processor clock, which Linux shows only to the thread's own process.
 */
#define THREAD_CLOCK_BITS 6u

/*
 * In the warden. True if the host allows namespaces, so that the next child is init in a new PID namespace.
 */
bool isolate_children(void);

/* In the Sentry, before it has threads or stubs: an empty root, no capabilities, and Landlock. */
void isolate_self(bool has_namespaces);

void capabilities_drop(void);

/* In the Sentry, last of all: the seccomp filter, on every thread. */
void isolate_syscalls(unsigned features);
