/* Starting the process of an attachment. */
#pragma once

struct process;
struct task;

/* Blocks. The `start` of init_spawn, with the attachment as its argument. It builds a new container first. */
int command_start(struct task *task, void *argument);

/* A signal from outside. One that has no program yet dies of any that it would die of as an ordinary process.
 */
void command_signal(struct process *process, int number);
