/*
 * A task: one thread of the workload, and the fiber that serves it.
 *
 * A pointer to another task is good until the next blocking point; hold a reference across one. A task that
 * has begun to exit loses `thread`, `mm`, `fds`, `fs` and `namespaces`, and the built-in init never has the
 * first two: check them for NULL in any task but the caller. `process`, `pid` and `cred` are never NULL.
 */
#pragma once

#include "abi/x86_64/registers.h"
#include "sentry/attributes/attributes.h"
#include "sentry/kernel/wait.h"
#include "sentry/signal/state.h"

#define TASK_NAME_BYTES 16

enum task_life {
	TASK_ALIVE,
	TASK_EXITING,
	TASK_ZOMBIE,
	TASK_REAPED, /* no lookup finds it any more */
};

enum task_activity {
	TASK_IN_KERNEL,
	TASK_IN_WORKLOAD,
	TASK_BLOCKED,
	TASK_BLOCKED_KILLABLE,
	TASK_STOPPED,
	TASK_TRACE_STOPPED,
};

struct task {
	uint32_t references;
	struct pid *pid;
	struct process *process;
	TAILQ_ENTRY(task) process_link;
	char name[TASK_NAME_BYTES]; /* NUL-terminated, and otherwise distrusted */
	int64_t start_ns;           /* on CLOCK_BOOTTIME */

	/* Each is counted. */
	const struct cred *cred;
	struct mm *mm;
	struct fd_table *fds;
	struct fs_context *fs;
	struct namespace_set *namespaces;
	struct limit_group *limits; /* NULL once it is reaped */

	struct fiber *fiber;
	struct platform_thread *thread;
	struct registers registers;
	struct restart_block restart;
	struct task_signals signals;
	struct task_attributes attributes;

	enum task_life life;
	enum task_activity activity;
	bool was_woken;          /* since it last blocked */
	bool killed;             /* it exits before it runs any more of the workload */
	bool must_stop;          /* it has yet to join its process's stop */
	bool must_trap;          /* it has yet to stop for its tracer */
	int exit_status;         /* a wait status */
	uint64_t switches;       /* how often it has blocked */
	uint64_t trap_count;     /* how often it has left the workload */
	struct wait_queue traps; /* woken each time */

	guest_addr set_tid_addr;   /* written when it first runs */
	guest_addr clear_tid_addr; /* cleared, and woken as a futex, when it lets go of its memory */
	struct task *vfork_parent; /* blocked until this task executes a program or exits */

	LIST_HEAD(, process) forked; /* the children of its process that count it as their parent thread */
	struct tracee *tracee;       /* NULL unless it is traced */
};

/* The task whose fiber is running. NULL on any other fiber; not for callbacks, which borrow a fiber. */
struct task *task_current(void);

struct task *task_ref(struct task *task);
void task_unref(struct task *task);
DEFINE_OWNED(task, task_unref)

/* The task with this thread id in the viewer's PID namespace, zombies included; or NULL. */
struct task *task_find(const struct task *viewer, int32_t tid);
/* The task's thread id in the viewer's PID namespace, or 0 if it has none there. */
int32_t task_id(const struct task *viewer, const struct task *task);

/* The state as /proc/PID/stat shows it: one of "RSDTtZX". */
char task_state_letter(const struct task *task);

/* Truncates to fit. */
void task_set_name(struct task *task, const char *name);

/* Makes the calling task alone exit with this wait status, once its syscall returns. */
void task_kill(struct task *task, int status);
