/* How parents and tracers learn what became of their children: by signal, and by waiting. */
#pragma once

#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"

/* The siginfo that describes a change of `child` to `viewer`, as SIGCHLD and waitid give it. */
struct lx_siginfo child_info(const struct task *viewer, const struct task *child, int code, int status);

/* Tells `observer` that a task has stopped, trapped or continued. `code` is LX_CLD_*. */
void child_notify(struct process *observer, const struct task *child, int code, int signal_number);
/* The same for a whole process and its parent. */
void child_notify_parent(struct process *child, int code, int signal_number);
/* Tells `observer` of a zombie. Returns whether that process has asked for children to leave no zombies. */
bool child_notify_exit(struct process *observer, const struct task *child);

enum child_selector {
	CHILD_ANY,
	CHILD_BY_PID,
	CHILD_BY_GROUP,
};

struct child_query {
	enum child_selector selector;
	struct pid *pid;  /* NULL matches nothing; the caller holds a reference */
	uint32_t options; /* waitid's */
};

/* `OWNED(child_report) report = {0};` */
struct child_report {
	struct process *process; /* counted; NULL if there was nothing to report */
	struct lx_siginfo info;
	int status; /* as wait4 gives it */
};

void child_report_cleanup(struct child_report *report);

/* Blocks, unless the options have LX_WNOHANG. Fails with -ECHILD if no child or tracee matches. */
MUST_CHECK int child_wait(struct task *task, const struct child_query *query, struct child_report *out);
