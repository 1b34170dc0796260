/*
 * The ptrace platform's side of a stub. Workload code runs only under PTRACE_SYSEMU, which executes no call.
 * An order runs two instructions of read-only stub code, from registers that the Sentry set, so its result
 * can be believed. Only the Sentry's main thread is the tracer, and on this platform it runs every fiber.
 */
#pragma once

#include "platform/stub/stub.h"

struct tracee {
	struct platform_thread base;
	bool stopped;
	int stop_signal;
};

static inline struct tracee *tracee_of(const struct platform_thread *thread)
{
	return CONTAINER_OF(thread, struct tracee, base);
}

/* What a stopped stub's last call returned. */
MUST_CHECK long tracee_result(pid_t pid);

/* Learns the size of the host's FPU state from a stopped stub. */
MUST_CHECK int tracee_fpu_init(pid_t pid);

/* See struct stub_backend. */
int tracee_run(struct platform_thread *thread, struct registers *registers, struct trap *trap);
long tracee_call(struct platform_thread *thread, const struct stub_call *call);
long tracee_compare_and_swap(struct platform_thread *thread, guest_addr address, uint32_t expected,
                             uint32_t desired);
int tracee_fpu_get(struct platform_thread *thread, void *image);
int tracee_fpu_set(struct platform_thread *thread, const void *image);
