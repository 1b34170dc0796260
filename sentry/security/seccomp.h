/* The workload's own seccomp filters. The programs are distrusted. They never reach the host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/types.h"
#include "base/bytes.h"

struct seccomp_filter;
struct task;

enum seccomp_verdict {
	SECCOMP_RUN,
	SECCOMP_SKIP,         /* the result is in the registers, and any SIGSYS has been queued */
	SECCOMP_TRACE,        /* a PTRACE_EVENT_SECCOMP stop; ENOSYS if no tracer asked for those */
	SECCOMP_KILL_THREAD,  /* as if by SIGSYS */
	SECCOMP_KILL_PROCESS, /* as if by SIGSYS */
	SECCOMP_KILL_STRICT,  /* the thread, as if by SIGKILL */
};

/*
 * Judges the syscall in the task's registers. Call it only if `attributes.seccomp_mode` is set, and again
 * after a SECCOMP_TRACE stop, when a second SECCOMP_TRACE means run. `message` is for PTRACE_GETEVENTMSG.
 */
enum seccomp_verdict seccomp_check(struct task *task, uint32_t *message);

MUST_CHECK int seccomp_set_strict(struct task *task);
/* Returns 0, or with SECCOMP_FILTER_FLAG_TSYNC the id of a thread that could not follow. */
MUST_CHECK long seccomp_add_filter(struct task *task, uint32_t flags, guest_addr program_addr);
/* Adds a filter from outside the sandbox, for which the task needs no right. */
MUST_CHECK int seccomp_impose(struct task *task, struct bytes program);
/* For /proc/PID/status. */
uint32_t seccomp_filter_count(const struct task *task);

/* Both accept NULL. */
struct seccomp_filter *seccomp_filter_ref(struct seccomp_filter *filter);
void seccomp_filter_unref(struct seccomp_filter *filter);
