/* Stopping and continuing processes. A stop is complete, and reported, once every task has joined it. */
#pragma once

#include "sentry/kernel/process.h"

/* The default action of a stop signal. */
void process_stop(struct process *process, int signal_number);
/* What sending SIGCONT does, whatever its action. */
void process_continue(struct process *process);

/* Makes the task join its process's stop, if there is one. */
void task_request_stop(struct task *task);
/* Blocks. Called by a task with `must_stop`. */
void task_join_stop(struct task *task);
/* For a task that exits, and so will never join. */
void task_cancel_stop(struct task *task);
