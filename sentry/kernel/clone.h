/* Making tasks. Everything in a request is distrusted. */
#pragma once

#include "abi/process.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"

struct clone_request {
	uint64_t flags; /* LX_CLONE_*, without the exit signal */
	int exit_signal;
	guest_addr stack; /* null to keep the parent's stack pointer */
	uint64_t thread_pointer;
	guest_addr parent_tid_addr;
	guest_addr child_tid_addr;
	guest_addr pidfd_addr;
	int32_t wanted_ids[PID_NAMESPACE_MAX_DEPTH]; /* from the child's own namespace upwards */
	size_t wanted_id_count;
};

/* Blocks. Returns the child's id as the calling task sees it. */
MUST_CHECK long task_clone(struct task *task, const struct clone_request *request);

/*
 * The last step of that, which init shares. Takes a child that has all but memory into its family, and queues
 * its fiber.
 */
void child_start(struct task *parent, const struct clone_request *request, struct task *child);
