/* What the rest of the kernel needs to know of tracing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cred;
struct task;

/* NULL if the task is not traced. */
struct task *ptrace_tracer(const struct task *task);
/* The credentials under which tracing began, which limit what a set-id program gains; or NULL. */
const struct cred *ptrace_tracer_cred(const struct task *task);

/*
 * Blocks. For SECCOMP_RET_TRACE: stops the calling task for its tracer, which may change its registers.
 * Returns false at once if no tracer asked for such stops.
 */
bool ptrace_report_seccomp(struct task *task, uint16_t data);
