/*
 * The bond between a traced task and its tracer, and the stops in which the task reports to it. Every
 * tracee_report function is called by the task itself, blocks, and does nothing if the task is not traced.
 */
#pragma once

#include "abi/ptrace.h"
#include "base/fiber.h"
#include "sentry/kernel/process.h"

/* One stop. It lives on the stopped task's stack. */
struct trace_stop {
	int code; /* a signal, with an event above it: what wait reports */
	bool is_reported;
	bool has_info;
	bool is_listening; /* PTRACE_LISTEN: stopped for the job's sake, and out of the tracer's reach */
	struct lx_siginfo info;
	int resume_signal;
	struct fiber_mutex in_use; /* the task stays until whoever borrows its platform thread is done */
};

/* How the tracer last resumed the task. */
struct trace_mode {
	bool stops_at_syscalls;
	bool skips_syscalls;
	bool steps;
};

struct tracee {
	struct task *task;
	struct task *tracer;
	LIST_ENTRY(tracee) link;
	const struct cred *cred; /* counted: of whoever asked for the tracing */
	bool is_seized;
	bool job_changed; /* its process stopped or continued, and it has yet to tell */
	uint32_t options;
	struct trace_mode mode;
	uint64_t message;
	struct trace_stop *stop;
};

/* Bonds a task that is not traced. */
MUST_CHECK int tracee_new(struct task *task, struct task *tracer, const struct cred *cred);
/* Only breaks the bond. */
void tracee_free(struct tracee *tracee);
/* Breaks the bond, and lets the task go on as if it had never been traced. */
void tracee_detach(struct tracee *tracee);
/* For a tracer that exits. */
void tracer_detach_all(const struct task *tracer);

/* The stop that the tracer may act on, or NULL. */
struct trace_stop *tracee_current_stop(const struct tracee *tracee);
/* Makes the task report the state of its job soon. */
void tracee_request_trap(struct task *task);
/* For any task whose process begins a stop or is sent SIGCONT. */
void tracee_notice_job_change(struct task *task);
/* All false for a task that is not traced. */
struct trace_mode tracee_mode(const struct task *task);
bool tracee_wants_event(const struct task *task, enum lx_ptrace_event event);
/* For a new task that is to be traced like its parent. A failure leaves it untraced. */
MUST_CHECK int tracee_inherit(struct task *child, const struct task *parent);
/* Arranges the first stop of such a task, once it is published. */
void tracee_start(struct task *child);

/* Whether the signal in `info`, which the tracer may have changed, is still to be delivered. */
bool tracee_report_signal(struct task *task, struct lx_siginfo *info);
/* Entering a signal handler ends a single step. */
void tracee_report_handler_entry(struct task *task);
/* Whether the job is stopped, or not. */
void tracee_report_job_state(struct task *task);
/* `message` is LX_PTRACE_MESSAGE_*. */
void tracee_report_syscall(struct task *task, uint64_t message);
void tracee_report_event(struct task *task, enum lx_ptrace_event event, uint64_t message);
/* `former_pid` is the task's before it took over its leader's. */
void tracee_report_exec(struct task *task, const struct pid *former_pid);
void tracee_report_exit(struct task *task);
