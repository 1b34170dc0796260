/* What a tracer does to its tracees. Options and signal numbers are distrusted. */
#pragma once

#include "sentry/kernel/tracee.h"

/* PTRACE_TRACEME, PTRACE_ATTACH and PTRACE_SEIZE. */
MUST_CHECK int tracer_invite(struct task *task);
MUST_CHECK int tracer_attach(struct task *tracer, struct task *target);
MUST_CHECK int tracer_seize(struct task *tracer, struct task *target, uint64_t options);

/* The tracee is stopped for these. */
MUST_CHECK int tracer_set_options(struct tracee *tracee, uint64_t options);
MUST_CHECK int tracer_resume(struct tracee *tracee, struct trace_mode mode, uint64_t signal_number);
MUST_CHECK int tracer_detach(struct tracee *tracee, uint64_t signal_number);
MUST_CHECK int tracer_listen(struct tracee *tracee);
/* Returns how much of `out` has meaning. */
size_t tracer_describe_syscall(const struct tracee *tracee, struct lx_ptrace_syscall_info *out);
