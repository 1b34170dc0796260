/*
 * Processes, their groups and their sessions.
 *
 * A pointer to any of them is good until the next blocking point. To remember one for longer, hold a
 * reference to its `pid` (see pid.h), or to the process.
 */
#pragma once

#include "sentry/kernel/task.h"

/* It exists while it has a group. */
struct session {
	struct pid *pid;
	struct tty *tty; /* the controlling terminal or NULL; sentry/tty keeps it */
	LIST_HEAD(, process_group) groups;
};

/* It exists while it has a member. */
struct process_group {
	struct pid *pid;
	struct session *session;
	LIST_ENTRY(process_group) session_link;
	LIST_HEAD(, process) members;
	bool has_lost_anchor; /* only while an exiting task hands over its children */
};

TAILQ_HEAD(process_list, process);

struct process {
	uint32_t references;
	struct pid *pid;

	/*
	 * These three are NULL once the process is reaped. A leader that exits stays, as a zombie, until
	 * then.
	 */
	struct task *leader;
	struct process *parent; /* NULL for the built-in init too */
	struct process_group *group;
	LIST_ENTRY(process) group_link;
	struct container *container; /* counted; NULL for the built-in init */
	LIST_ENTRY(process) container_link;

	TAILQ_HEAD(, task) tasks; /* all that are not reaped, the leader first */
	uint32_t task_count;
	uint32_t active_task_count; /* those that are not zombies */
	uint32_t live_task_count;   /* those that have not begun to exit */

	struct process_list children;
	TAILQ_ENTRY(process) sibling_link;
	struct process_list changed_children; /* those that may have something for wait to report */
	TAILQ_ENTRY(process) changed_link;
	bool is_listed_as_changed;
	struct wait_queue child_events;
	struct task *parent_task; /* the thread of the parent that forked or adopted it */
	LIST_ENTRY(process) forked_link;
	LIST_HEAD(, tracee) tracees; /* of all its tasks */

	int exit_signal;         /* what the parent gets when it ends; 0 for nothing */
	bool is_subreaper;       /* PR_SET_CHILD_SUBREAPER */
	bool is_command;         /* init_spawn made it */
	bool has_executed;       /* since it was forked */
	uint64_t program_serial; /* counts its execs */
	uint64_t parent_serial;  /* the parent's program_serial at the fork */
	bool has_left_terminal;  /* it alone gave up the session's terminal; inherited until setsid */

	bool is_exiting; /* all its tasks are killed, and exit_status is final */
	int exit_status;
	struct task *executing_task; /* one that waits in exec for the others to die */

	int stop_signal;         /* nonzero from when a stop begins until it is continued */
	uint32_t stopping_count; /* tasks that have yet to stop */
	bool is_stopped;         /* all have */
	bool stop_unreported;
	bool continue_unreported;
	uint64_t continue_count; /* of the SIGCONTs sent to it */

	struct process_signals signals;
	struct process_attributes attributes;
	struct sem_undo *sem_undo; /* sentry/ipc keeps it */
};

#define PROCESS_FOR_EACH_TASK(task, process) TAILQ_FOREACH (task, &(process)->tasks, process_link)
#define GROUP_FOR_EACH_PROCESS(process, group) LIST_FOREACH (process, &(group)->members, group_link)

struct process *process_ref(struct process *process);
void process_unref(struct process *process);
DEFINE_OWNED(process, process_unref)

/* Lookups in the viewer's PID namespace. Zombies are found. NULL if there is none. */
struct process *process_find(const struct task *viewer, int32_t id);
struct process_group *process_group_find(const struct task *viewer, int32_t id);

/* The process's id in the viewer's PID namespace; 0 if it has none there, or is NULL. */
int32_t process_id(const struct task *viewer, const struct process *process);

/* A task that has not begun to exit, the leader if possible; or NULL. */
struct task *process_live_task(const struct process *process);

/* Makes every task exit, and the process end with this wait status unless it is ending already. */
void process_kill(struct process *process, int status);

bool process_leads_session(const struct process *process);
/* Whether no member has a parent in another group of the same session. */
bool process_group_is_orphaned(const struct process_group *group);
