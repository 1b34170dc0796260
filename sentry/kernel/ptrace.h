/* What the rest of the kernel needs to know of tracing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/types.h"
#include "base/error.h"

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

/*
 * Both block. They reach `target`'s memory as /proc/PID/mem does: past page protection too, if the caller
 * shares that memory or a task of the target's process is stopped for a tracer. They check no permission,
 * and return as mm_copy_in.
 */
MUST_CHECK long task_read_forced(struct task *target, void *to, guest_addr from, size_t size);
MUST_CHECK long task_write_forced(struct task *target, guest_addr to, const void *from, size_t size);
