/* The steps of a task's life, which the files of sentry/kernel and sentry/signal share. */
#pragma once

#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"

/* task.c */

/* A zeroed task with one reference. Until task_publish, dropping that frees whatever it has been given. */
MUST_CHECK int task_new(struct task **out);
/* Makes lookups find a task that has its `pid` and `process`. Takes a reference, which task_reap drops. */
void task_publish(struct task *task);
/* Ends a zombie, and with the last one its process. */
void task_reap(struct task *task);

/* Drops its descriptors and its folders. */
void task_close_files(struct task *task);
/* Gives the task a platform thread, whose death kills its process. */
void task_set_thread(struct task *task, struct platform_thread *thread);

/* Blocks the calling task in a blocked or stopped state, until task_resume. */
void task_suspend(struct task *task, enum task_activity activity);
/* Wakes a task that is blocked or stopped, whatever it waits for. */
void task_resume(struct task *task);
/* Makes the task notice task_is_interrupted soon, unless it is stopped or only death may wake it. */
void task_interrupt(struct task *task);

/* process.c */

MUST_CHECK int process_new(struct process **out);
/* Makes `parent_task`'s process the parent, in place of any other. */
void process_set_parent(struct process *process, struct task *parent_task);
/* Whether its parent's wait looks at it. */
void process_list_as_changed(struct process *process);
void process_unlist_as_changed(struct process *process);
/* Takes a process whose tasks are all reaped out of its family, its group and its namespace. */
void process_unlink(struct process *process);
/* A task that is not a zombie, or NULL. */
struct task *process_active_task(const struct process *process);
/* Whether nothing is left of it but its leader's zombie. */
bool process_is_zombie(const struct process *process);
bool process_is_namespace_init(const struct process *process);

/* run.c */

/* Runs the workload on the task's own fiber until it is killed, then exits. */
void task_run(struct task *task);

/* exit.c */

/* Blocks. What a task owes others before it lets go of its address space, at exit or exec. */
void task_leave_memory(struct task *task);
/* Blocks. Kills the other tasks of its process, and outlasts them. Fails if the task itself is killed. */
MUST_CHECK int task_end_siblings(struct task *task, int status);
/* Blocks. The last thing that a task's fiber does. */
void task_exit(struct task *task);
/* Tells whoever is to collect a zombie task, or reaps it if nobody is. */
void task_announce_exit(struct task *task);
