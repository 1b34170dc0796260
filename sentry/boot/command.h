/* Starting the process of an attachment. */
#pragma once

struct process;
struct task;

/* Blocks. The `start` of init_spawn, with the attachment as its argument. It builds a new container first. */
int command_start(struct task *task, void *argument);

/* A signal from outside. A process with no program yet dies of any that would kill an ordinary one. */
void command_signal(struct process *process, int number);
